"""Score quoted answers on `sets/everyday.jsonl`, whose packages nothing was trained on. README.md has the figures."""

import argparse
import asyncio
import json
import os
import time
from collections import defaultdict
from statistics import mean, median

from corpus import CACHE, SETS, pins, read_rows, unpacked
from facts import states_a_fact

from sempkg_agent import AskRequest, Assistant, Curator

SCREEN_CHARS = 2_500
OPENING_CHARS = 1_200


def workspace_for(questions, with_vectors):
    """Return a workspace of the packages that `questions` ask about. Later runs use it again."""
    folder = CACHE / "everyday"
    folder.mkdir(parents=True, exist_ok=True)
    curator, pinned = Curator(folder), pins()
    installed = {(bundle.name, bundle.version) for bundle in curator.corpus().bundles}
    for name, version in sorted({(each["package"], each["version"]) for each in questions} - installed):
        curator.add(unpacked(pinned[name, version]), name=name, version=version)
    if with_vectors:
        curator.embed()
    return folder


async def replied(assistant, question, in_words):
    """Return the result for a question, which a follow-up gets as the second of a conversation, and its seconds."""
    prompts = [question[key] for key in ("earlier", "question") if key in question]
    fields = {"package": question["package"], "version": question["version"]}
    if in_words:
        prompts[0], fields = f"{prompts[0]} (using {question['package']})", {}
    for prompt in prompts:
        started = time.perf_counter()
        answer = await assistant.ask(AskRequest(prompt=prompt, **fields))
        fields["session_id"] = answer.session_id
    return answer.result, time.perf_counter() - started


def outcomes(question, result):
    """Yield each figure that a result counts for, and whether it counts in favour."""
    is_answered = result.status == "answered"
    is_right = is_answered and question["answerable"] and states_a_fact(question, result.answer[:SCREEN_CHARS])
    if is_answered:
        yield "trusted", is_right
        yield f"trusted.confidence_{min(int(10 * result.confidence), 9) / 10}", is_right
    if not question["answerable"]:
        yield from ((name, not is_answered) for name in ("refused", f"refused.{question['category']}"))
        return
    snippets = [each.snippet for each in result.findings or result.related]
    is_shown = is_right if is_answered else states_a_fact(question, "\n".join(snippets)[:SCREEN_CHARS])
    yield "right", is_right
    yield "first", states_a_fact(question, "".join(snippets[:1])[:OPENING_CHARS])
    yield from ((name, is_shown) for name in ("shown", f"shown.{question['category']}"))


async def scores(workspace, questions, in_words):
    assistant, counted, seconds = Assistant(workspace), defaultdict(list), []
    for question in questions:
        result, taken = await replied(assistant, question, in_words)
        seconds.append(taken)
        for name, is_good in outcomes(question, result):
            counted[name].append(is_good)
    await assistant.aclose()
    figures = {name: f"{mean(each):.3f} of {len(each)}" for name, each in sorted(counted.items())}
    return figures | {"median_ms": round(1000 * median(seconds))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-vectors", action="store_true", help="set EMBEDDING_MODEL to off")
    parser.add_argument("--in-words", action="store_true", help="name the package only in the question")
    options = parser.parse_args()
    os.environ["SEMPKG_AGENT_MODEL"] = "off"
    if options.without_vectors:
        os.environ["SEMPKG_AGENT_EMBEDDING_MODEL"] = "off"
    questions = read_rows(SETS / "everyday.jsonl")
    workspace = workspace_for(questions, not options.without_vectors)
    print(json.dumps(asyncio.run(scores(workspace, questions, options.in_words)), indent=2))


if __name__ == "__main__":
    main()
