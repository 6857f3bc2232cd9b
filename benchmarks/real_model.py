"""Put 20 everyday questions to the model that the environment names, and count what became of its answers."""

import asyncio
import json
from collections import Counter

from corpus import SETS, read_rows
from everyday import SCREEN_CHARS, workspace_for
from facts import states_a_fact
from first_request import is_set_aside

from sempkg_agent import AskRequest, Assistant

QUESTIONS = 20


async def answered(assistant, question):
    """Return the answer to a question, and each draft that the model wrote on the way."""
    request = AskRequest(prompt=question["question"], package=question["package"], version=question["version"])
    drafts = [""]
    async for event in assistant.stream(request):
        if event.type == "answer_delta":
            drafts[-1] += event.text
        elif event.type == "answer_reset":
            drafts.append("")
    return event.answer, list(filter(None, drafts))


def outcomes(question, answer, drafts):
    result, fell_back = answer.result, answer.usage.model == "local"
    text = answer.markdown if fell_back or not result else result.answer
    return {
        "right": states_a_fact(question, text[:SCREEN_CHARS]),
        "cited": bool(result and not fell_back and any(finding.verified for finding in result.findings)),
        "flagged": not fell_back and "(unverified)" in text,
        "refused": bool(result and result.status == "not_found"),
        "fell_back": fell_back,
        "first_draft_right": states_a_fact(question, "".join(drafts[:1])),
    }


async def main():
    everyday = read_rows(SETS / "everyday.jsonl")
    questions = [each for each in everyday if each["answerable"] and is_set_aside(each) and "earlier" not in each]
    assistant, counts = Assistant(workspace_for(everyday, with_vectors=True)), Counter()
    for question in questions[:: len(questions) // QUESTIONS][:QUESTIONS]:
        answer, drafts = await answered(assistant, question)
        found = [name for name, is_so in outcomes(question, answer, drafts).items() if is_so]
        counts.update(found)
        shown = {"id": question["id"], "outcomes": found, "drafts": drafts, "markdown": answer.markdown}
        print(json.dumps(shown | answer.usage.model_dump()), flush=True)
    await assistant.aclose()
    print(json.dumps(counts))


if __name__ == "__main__":
    asyncio.run(main())
