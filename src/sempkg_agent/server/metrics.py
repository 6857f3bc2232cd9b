"""The Prometheus metrics that `/metrics` reports. No label holds a question, a caller or a package."""

from prometheus_client import Counter, Gauge, Histogram

from sempkg_agent.contract.answers import Answer
from sempkg_agent.work_queue import Outcome, WorkQueue

_SECONDS = (0.005, 0.02, 0.1, 0.5, 2, 5, 15, 60, 180)  # from a search to a long turn with a model

REQUESTS = Counter("sempkg_requests", "HTTP requests.", ["route", "status"])
REQUEST_SECONDS = Histogram("sempkg_request_seconds", "Time until a reply's last byte.", ["route"], buckets=_SECONDS)
IN_FLIGHT = Gauge("sempkg_requests_in_flight", "HTTP requests being worked on.")
REFRESHES = Counter("sempkg_refreshes", "Refreshes of the corpus.", ["outcome"])
BUNDLES = Gauge("sempkg_bundles", "Bundles being served.")
DATABASE_UP = Gauge("sempkg_database_up", "1 if the state database answered when last asked, else 0.")
_ANSWERS = Counter("sempkg_answers", "Answers given.", ["transport", "status", "cached"])
_TOKENS = Counter("sempkg_tokens", "Tokens spent on the answers given.", ["model", "direction"])
_COST = Counter("sempkg_cost_usd", "Known cost of the answers given.", ["model"])
_QUEUE_DEPTH = Gauge("sempkg_queue_depth", "Jobs waiting in the queue.")
_QUEUE_RUNNING = Gauge("sempkg_queue_running", "Jobs of the queue being worked on.")
_QUEUE_WAIT = Histogram("sempkg_queue_wait_seconds", "Time from joining the queue to starting.", buckets=_SECONDS)
_QUEUE_REFUSED = Counter("sempkg_queue_refused", "Requests that found the queue full.")
_QUEUE_DROPPED = Counter("sempkg_queue_dropped", "Jobs given up while they waited, as when their caller left.")


def record_queue_size(queue: WorkQueue) -> None:
    _QUEUE_DEPTH.set(queue.depth)
    _QUEUE_RUNNING.set(queue.running)


def record_queued(outcome: Outcome, seconds: float) -> None:
    """Count what became of work that came to the queue."""
    if outcome == "started":
        _QUEUE_WAIT.observe(seconds)
    else:
        (_QUEUE_REFUSED if outcome == "refused" else _QUEUE_DROPPED).inc()


def record_answer(answer: Answer, transport: str) -> None:
    """Count an answer, with its tokens and cost. One that is replayed has been counted."""
    if answer.replayed:
        return
    usage = answer.usage
    _ANSWERS.labels(transport, answer.result.status if answer.result else answer.kind, str(usage.cached).lower()).inc()
    _TOKENS.labels(usage.model, "input").inc(usage.input_tokens)
    _TOKENS.labels(usage.model, "output").inc(usage.output_tokens)
    if usage.cost_usd is not None:
        _COST.labels(usage.model).inc(usage.cost_usd)
