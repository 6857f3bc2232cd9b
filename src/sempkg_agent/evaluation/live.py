"""What evaluation needs of an assistant that no transport does."""

from sempkg_agent.assistant import Assistant
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders


def corpus_of(assistant: Assistant) -> Corpus:
    return assistant._snapshot.corpus


def encoders_of(assistant: Assistant) -> Encoders:
    return assistant._encoders
