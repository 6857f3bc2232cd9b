"""Budgets, kept by reservations in the database so that they hold across tasks and processes.

A request is admitted while its accounts are under their limits, and at once counts for the most that it can cost.
A budget is thus passed by at most one request. If the process dies, the reservation stands. If the database is down,
it stands until the true cost can be written, and this process makes no other before that.
"""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from sempkg_agent.answering.llm.tokens import Cost
from sempkg_agent.contract.answers import Usage
from sempkg_agent.errors import BudgetError, ConversationBudgetError, StateError
from sempkg_agent.settings import PREFIX, Settings
from sempkg_agent.state.database import Database, insert_if_absent
from sempkg_agent.state.schema.callers import accounts, charges
from sempkg_agent.state.schema.history import conversation_key

NANO = 10**9
BROWSER_PREFIX = "browser-"  # begins the id of a caller who is known by a cookie alone
_RETRY_TOMORROW, _START_NEW = "Try again after midnight UTC", "Start a new conversation"


@dataclass(frozen=True)
class _Reservation:
    charge: str
    accounts: tuple[str, str, str]
    """The day's, the caller's and the conversation's: always in this order, so that transactions cannot deadlock."""
    max_cost: Cost


_overdue: WeakKeyDictionary[Database, dict[_Reservation, Cost | None]] = WeakKeyDictionary()


class Ledger:
    """Reserves and records the spend of one turn, whose requests come one at a time."""

    def __init__(self, database: Database, settings: Settings, owner: str, session_id: str, model: str) -> None:
        self._database = database
        self._settings = settings
        self._charge_fields = {"conversation": conversation_key(owner, session_id), "owner": owner, "model": model}
        self._payer = "" if owner.startswith(BROWSER_PREFIX) else owner  # or a new cookie would bring a new budget
        self._reservation: _Reservation | None = None
        self._costs: list[Cost] = []

    async def reserve(self, max_cost: Cost) -> None:
        """Reserve the most that a request can cost, or raise `BudgetError` if a budget is spent.

        It does nothing while a reservation is held.
        """
        if self._reservation:
            return
        await settle_overdue(self._database)
        try:
            await self._database.transact(lambda connection: self._reserve(connection, max_cost))
        except StateError:
            await self.settle()  # the commit may have arrived, and only its reply been lost
            raise

    async def settle(self, cost: Cost | None = None) -> None:
        """Replace the reservation by the true cost, now or when the database is back. None: no request was made."""
        if reservation := self._reservation:
            self._reservation = None
            self._costs += [cost] if cost else []
            try:
                await self._database.transact(partial(_settle, reservation, cost))
            except StateError:
                _overdue.setdefault(self._database, {})[reservation] = cost

    def usage(self) -> Usage:
        """Return the totals of the settled requests."""
        costs = self._costs
        return Usage(
            input_tokens=sum(cost.input_tokens for cost in costs),
            output_tokens=sum(cost.output_tokens for cost in costs),
            cost_usd=round(sum(cost.usd for cost in costs), 9) if all(cost.is_priced for cost in costs) else None,
            requests=len(costs),
        )

    def _reserve(self, connection: Connection, max_cost: Cost) -> None:
        now, settings, payer = datetime.now(UTC), self._settings, sha256(self._payer.encode()).hexdigest()
        names = (
            f"day:{now.date()}",
            f"caller:{now.date()}:{payer}",
            f"conversation:{self._charge_fields['conversation']}",
        )
        (_, day_usd), (_, own_usd), (tokens, usd) = (_add(connection, name, max_cost) for name in names)
        own = "Your daily budget" if self._payer else "The daily budget that callers without a name share"
        for budget, used, limit, setting, advice in (
            ("The budget", day_usd / NANO, settings.daily_budget_usd, "DAILY_BUDGET_USD", _RETRY_TOMORROW),
            (own, own_usd / NANO, settings.caller_daily_budget_usd, "CALLER_DAILY_BUDGET_USD", _RETRY_TOMORROW),
            ("The budget", usd / NANO, settings.session_budget_usd, "SESSION_BUDGET_USD", _START_NEW),
            ("The budget", tokens, settings.session_budget_tokens, "SESSION_BUDGET_TOKENS", _START_NEW),
        ):
            if limit is not None and used >= limit:  # raising rolls the additions back
                error = ConversationBudgetError if advice == _START_NEW else BudgetError
                raise error(f"{budget} is spent, or held by answers in progress. {advice}, or raise {PREFIX}{setting}.")
        reservation = _Reservation(secrets.token_hex(16), names, max_cost)
        connection.execute(
            charges.insert().values(id=reservation.charge, created_at=now, **self._charge_fields, **_amounts(max_cost))
        )
        self._reservation = reservation


async def settle_overdue(database: Database) -> None:
    """Write the costs that an outage kept out. Raises `StateError` while it lasts."""
    overdue = _overdue.get(database, {})
    while overdue:
        reservation, cost = next(iter(overdue.items()))
        await database.transact(partial(_settle, reservation, cost))
        overdue.pop(reservation, None)


def _settle(reservation: _Reservation, cost: Cost | None, connection: Connection) -> None:
    """Replace a reservation by `cost`. It counts once, however often it is tried."""
    change = charges.update().values(settled_at=datetime.now(UTC), **_amounts(cost)) if cost else charges.delete()
    if connection.execute(change.where(charges.c.id == reservation.charge, charges.c.settled_at.is_(None))).rowcount:
        for name in reservation.accounts:
            _add(connection, name, cost or Cost(), less=reservation.max_cost)


def _add(connection: Connection, name: str, cost: Cost, less: Cost | None = None) -> tuple[int, int]:
    """Add to an account, which locks it. Returns the tokens and nanodollars that it held before."""
    less = less or Cost()
    tokens, nanos = cost.tokens - less.tokens, round(cost.usd * NANO) - round(less.usd * NANO)
    insert_if_absent(connection, accounts, {"name": name, "tokens": 0, "nano_usd": 0})
    added = accounts.update().values(tokens=accounts.c.tokens + tokens, nano_usd=accounts.c.nano_usd + nanos)
    after = connection.execute(added.where(accounts.c.name == name).returning(accounts)).one()
    return after.tokens - tokens, after.nano_usd - nanos


def _amounts(cost: Cost) -> dict[str, int | None]:
    nanos = round(cost.usd * NANO) if cost.is_priced else None
    return {"input_tokens": cost.input_tokens, "output_tokens": cost.output_tokens, "nano_usd": nanos}
