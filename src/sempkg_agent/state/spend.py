"""Budgets, kept by reservations in the database so that they hold across tasks and processes.

A request is admitted while its accounts are under their limits, and at once counts for the most that it can cost.
A budget is thus passed by at most one request. If the process dies, the reservation stands.
"""

import secrets
from datetime import UTC, datetime

from sqlalchemy import Connection

from sempkg_agent.answering.model.metering import Cost
from sempkg_agent.contract.answers import Usage
from sempkg_agent.errors import BudgetError
from sempkg_agent.settings import PREFIX, Settings
from sempkg_agent.state.database import Database, insert_if_absent
from sempkg_agent.state.schema.callers import accounts, charges
from sempkg_agent.state.schema.history import conversation_key

NANO = 10**9


class Ledger:
    """The spend of one turn, whose requests come one at a time."""

    def __init__(self, database: Database, settings: Settings, owner: str, session_id: str, model: str) -> None:
        self._database = database
        self._settings = settings
        self._about = {"conversation": conversation_key(owner, session_id), "owner": owner, "model": model}
        self._held: tuple[str, datetime, Cost] | None = None
        self._costs: list[Cost] = []

    async def reserve(self, most: Cost) -> None:
        """Raises `BudgetError` if a budget is spent. Does nothing while a reservation is held."""
        if not self._held:
            await self._database.transact(lambda connection: self._reserve(connection, most))

    async def settle(self, cost: Cost | None = None) -> None:
        """Replace the reservation by the true cost. None means that no request was made."""
        if held := self._held:
            self._held = None
            self._costs += [cost] if cost else []
            await self._database.transact(lambda connection: self._settle(connection, *held, cost))

    def usage(self) -> Usage:
        costs = self._costs
        return Usage(
            input_tokens=sum(cost.input_tokens for cost in costs),
            output_tokens=sum(cost.output_tokens for cost in costs),
            cost_usd=round(sum(cost.usd for cost in costs), 9) if all(cost.is_priced for cost in costs) else None,
            requests=len(costs),
        )

    def _reserve(self, connection: Connection, most: Cost) -> None:
        charge, now, settings = secrets.token_hex(16), datetime.now(UTC), self._settings
        (_, day_usd), (tokens, usd) = (self._add(connection, name, most) for name in self._accounts(now))
        for used, limit, setting, advice in (
            (day_usd / NANO, settings.daily_budget_usd, "DAILY_BUDGET_USD", "Try again after midnight UTC"),
            (usd / NANO, settings.session_budget_usd, "SESSION_BUDGET_USD", "Start a new conversation"),
            (tokens, settings.session_budget_tokens, "SESSION_BUDGET_TOKENS", "Start a new conversation"),
        ):
            if limit is not None and used >= limit:  # raising rolls the additions back
                raise BudgetError(
                    f"The budget is spent, or held by answers in progress. {advice}, or raise {PREFIX}{setting}."
                )
        connection.execute(charges.insert().values(id=charge, created_at=now, **self._about, **_amounts(most)))
        self._held = charge, now, most

    def _settle(self, connection: Connection, charge: str, began: datetime, reserved: Cost, cost: Cost | None) -> None:
        for name in self._accounts(began):
            self._add(connection, name, cost or Cost(), less=reserved)
        change = charges.update().values(settled_at=datetime.now(UTC), **_amounts(cost)) if cost else charges.delete()
        connection.execute(change.where(charges.c.id == charge))

    def _accounts(self, time: datetime) -> tuple[str, str]:
        """Always in this order, so that transactions cannot deadlock."""
        return f"day:{time.date()}", f"conversation:{self._about['conversation']}"

    @staticmethod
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
