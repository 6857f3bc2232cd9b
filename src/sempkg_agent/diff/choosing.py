"""From the package and versions that a caller names to their comparison."""

from sempkg_agent.bundles.names import split_reference
from sempkg_agent.contract.changes import Comparison, DiffRequest
from sempkg_agent.diff import compare
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.scope import Packages, settle


def diff(packages: Packages[Index], request: DiffRequest) -> Comparison:
    """A package or a version that is not installed is an error that lists those that are."""
    return compare(
        *sides(packages, request.package, request.old, request.new), path=request.path, symbol=request.symbol
    )


def sides(packages: Packages[Index], package: str, old: str, new: str) -> tuple[Index, Index]:
    name, attached = split_reference(package)
    if attached or not name:
        raise UsageError(
            f"{package!r} is not a package's name alone. Give the name, and the two versions apart from it."
        )
    return settle(packages, package, old).indexes[0], settle(packages, package, new).indexes[0]
