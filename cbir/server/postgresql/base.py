"""Django's PostgreSQL backend, made to keep the promises that the code has from SQLite."""

import json
import re
from typing import Any

from django.db.backends.postgresql import base, operations
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown

WRITE_LOCK = 0x4C6F6F6B
# The timeout frees the lock if its holder's machine is lost.
_TAKE_WRITE_LOCK = (
    "SELECT set_config('idle_in_transaction_session_timeout', '2min', true), "
    f"pg_advisory_xact_lock({WRITE_LOCK})"
)
_NOT_STORABLE = re.compile("[\0\ud800-\udfff]")


class TextDumper(StrDumperUnknown):
    """PostgreSQL refuses NUL, even to compare with, and any text from a user may hold one."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(_NOT_STORABLE.sub("\N{REPLACEMENT CHARACTER}", obj))


class DatabaseOperations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: type[json.JSONEncoder] | None) -> Any:
        return json.dumps(value, cls=encoder)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    data_types = {
        **base.DatabaseWrapper.data_types,
        # Lengths are for forms to check. Text may grow after that, as 'ß' does when case is folded.
        "CharField": "varchar",
        # jsonb would reorder the keys of stored models and reports. No query looks inside them.
        "JSONField": "text",
    }

    def get_new_connection(self, conn_params: Any) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.adapters.register_dumper(str, TextDumper)
        return connection

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Transactions take turns, so what one has checked still holds when it writes.

        Reads and single statements never wait for this lock.
        """
        super().set_autocommit(autocommit, *arguments, **options)
        if not autocommit:
            try:
                with self.wrap_database_errors:
                    self.connection.execute(_TAKE_WRITE_LOCK)
            except BaseException:
                self.close()  # Or later statements would join a transaction that nobody commits.
                raise
