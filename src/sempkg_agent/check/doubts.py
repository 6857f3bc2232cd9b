"""Doubts about a member of a value whose class the user's code does not show, such as a parameter named `app`."""

from sempkg_agent.bundles.code.linking import is_distinctive
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.check.values import Api, Unresolved
from sempkg_agent.check.verdicts import Verdict
from sempkg_agent.diff.definitions import Definition
from sempkg_agent.diff.differ import Differ
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.resolver import Found

MIN_RECEIVER_CHARS = 3


def doubt_about(member: Unresolved, is_python: bool, differ: Differ) -> Verdict | None:
    """Return a doubt if a class of the package lost a member of that name, and the line is likely to mean it.

    It is likely if the value is called as that class is, or if the name is distinctive and nothing has it any more.
    """
    name = member.name
    if not (symbols := differ.old.graph.named(name)):
        return None
    is_unmistakable = is_distinctive(name) and (member.is_option or not differ.new.graph.named(name))
    receiver = member.receiver.lower().replace("_", "")
    if not (is_unmistakable or (len(receiver) >= MIN_RECEIVER_CHARS and receiver in map(_holder_name, symbols))):
        return None
    old, new = (each.python_api if is_python else each.ecma_api for each in differ.resolvers)
    owners = [each.owner for each in old.named(name) if each.owner and name in old.members(each.owner)]
    losses = [_lost(name, owner, old, new) for owner in owners if is_unmistakable or owner.name.lower() == receiver]
    if not (losses and all(losses) and (lost := losses[0])):
        return None
    if any(each.dotted_name == lost.name for each in differ.new.graph.named(name)):  # in a class of the same name
        return None
    condition = "it is meant for" if member.is_option else "its value is of"
    return Verdict("maybe", lost, f"`{lost.name}` was removed. That matters here if {condition} that class.")


def _holder_name(symbol: Symbol) -> str:
    """Return what a member is defined on. A script's `res.send = function` has it only in its signature."""
    written = symbol.dotted_name if "." in symbol.dotted_name else symbol.signature or ""
    return written.partition(".")[0].lower()


def _lost(name: str, owner: Definition, old: LinkedApi, new: LinkedApi) -> Api | None:
    """Return the member `name` of `owner`, if the new version has that class without it."""
    namesakes = sorted(new.named(owner.symbol.name), key=lambda each: each.module != new.counterpart(owner.module))
    if not (now := new.find(new.counterpart(owner.module), owner.name) or next(iter(namesakes), None)):
        return None
    sides = (Found(api, target, owner.name, is_instance=True) for api, target in ((old, owner), (new, now)))
    member = Api(next(sides), next(sides), owner.dotted_name, is_result=True).member(name)
    return member and member.loss
