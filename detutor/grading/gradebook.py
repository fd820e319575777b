"""The gradebook: one SQLite file that holds a course's submissions, grades and marks.

nbgrader's Gradebook does not fit: it has one submission for each student and assignment, so it can
keep neither earlier attempts nor two submissions under one student ID.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple
from functools import cached_property
from pathlib import Path
from typing import Any

from detutor.course.optimizer_tasks import ProblemResult
from detutor.errors import InputError
from detutor.grading.autograder import Mark
from detutor.grading.records import (
    AssignmentRecord,
    Attempt,
    Edit,
    EditKind,
    Entry,
    Evaluation,
    ExportedRow,
    Question,
)
from detutor.grading.senders import Sender

SCHEMA_VERSION = 1
_APPLICATION_ID = 0x44455475
_OF_ENTRY_ATTEMPT = "attempt_id IN (SELECT id FROM attempts WHERE entry_id = ?)"
_ENTRY_CONDITIONS = {  # by table, what selects the rows of one entry
    "entries": "id = ?",
    "attempts": "entry_id = ?",
    "attachments": _OF_ENTRY_ATTEMPT,
    "evaluations": _OF_ENTRY_ATTEMPT,
    "marks": f"evaluation_id IN (SELECT id FROM evaluations WHERE {_OF_ENTRY_ATTEMPT})",
    "edits": "entry_id = ?",
}


@contextmanager
def open_gradebook(path: Path) -> Iterator["Gradebook"]:
    """Open the gradebook at `path`, which is created if it does not exist.

    Raises
    ------
    InputError
        If the file is no gradebook of this version, is damaged, or cannot be written.
    """
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            gradebook = Gradebook(connection)
            with gradebook.transaction():
                _prepare_schema(connection, path)
            yield gradebook
    except sqlite3.DatabaseError as error:
        if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
            raise  # a bug, and not a problem with the file
        raise InputError(f"the gradebook {path} cannot be used: {error}") from None


def _prepare_schema(connection: sqlite3.Connection, path: Path) -> None:
    if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        # executescript would commit the open transaction.
        for statement in Path(__file__).with_suffix(".sql").read_text("utf-8").split(";\n"):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is a database, but not a detutor gradebook")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) != SCHEMA_VERSION:
        raise InputError(
            f"{path} has schema version {version}; expected {SCHEMA_VERSION}. Upgrade detutor"
        )


class Gradebook:
    """Reads and writes the tables of gradebook.sql. Only `transaction` groups writes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store all of the block's writes, or none. A nested block joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        try:
            self._execute_sql("BEGIN IMMEDIATE")
            yield
            self._connection.commit()
        except BaseException:
            self._connection.rollback()
            self.__dict__.pop("_feedback_names", None)
            raise

    def load_entries(self, include_removed: bool = False) -> list[Entry]:
        """Return the entries in the order of creation, with everything but the files' contents."""
        return [entry for entry in self._load_entries() if include_removed or not entry.is_removed]

    def load_entry(self, entry_id: int) -> Entry | None:
        return next(iter(self._load_entries(entry_id)), None)

    def _load_entries(self, only_id: int | None = None) -> list[Entry]:
        def select_entry_rows(table: str) -> sqlite3.Cursor:
            if only_id is None:
                return self._select_rows(table)
            statement = f"SELECT * FROM {table} WHERE {_ENTRY_CONDITIONS[table]} ORDER BY rowid"
            return self._execute_sql(statement, only_id)

        with self.transaction():  # another process may be writing
            rows = {table: select_entry_rows(table).fetchall() for table in _ENTRY_CONDITIONS}
        entries = {
            key: Entry(key, assignment, Sender(**json.loads(sender)), name, bool(is_removed))
            for key, assignment, sender, name, is_removed in rows["entries"]
        }
        attempts, marks = {}, dict[int, dict[str, Mark]]()
        for key, entry_id, path, origin, digest, student_id, _ in rows["attempts"]:
            attempts[key] = Attempt(key, path, origin, digest, student_id)
            entries[entry_id].attempts.append(attempts[key])
        for attempt_id, path, digest in rows["attachments"]:
            attempts[attempt_id].attachments[path] = digest
        for evaluation_id, question, *fields in rows["marks"]:
            marks.setdefault(evaluation_id, {})[question] = Mark(*fields)
        for key, attempt_id, status, text, _ in rows["evaluations"]:
            details = json.loads(text)
            for results in details.get("optimizer_results", {}).values():
                results[:] = [ProblemResult(**result) for result in results]
            evaluation = Evaluation(status, marks=marks.get(key, {}), **details)
            attempts[attempt_id].evaluations.append(evaluation)
        for _, entry_id, attempt_id, kind, name, value, _ in rows["edits"]:
            entries[entry_id].edits[kind, name] = Edit(value, attempt_id)
        return list(entries.values())

    def add_entry(self, assignment: str, sender: Sender, feedback_stems: Iterable[str]) -> int:
        """Add an entry, whose feedback file gets the first of `feedback_stems` that is free."""
        names = (f"{stem}.txt" for stem in feedback_stems)
        name = next(name for name in names if name.casefold() not in self._feedback_names)
        self._feedback_names.add(name.casefold())
        return self._insert_row(
            "entries", assignment=assignment, sender=json.dumps(asdict(sender)), feedback_name=name
        )

    def update_entry(self, entry_id: int, assignment: str, sender: Sender) -> None:
        """Update an entry, and restore it if it was removed."""
        statement = "UPDATE entries SET assignment = ?, sender = ?, is_removed = 0 WHERE id = ?"
        self._execute_sql(statement, assignment, json.dumps(asdict(sender)), entry_id)

    def remove_entry(self, entry_id: int) -> None:
        """Leave an entry out of the exports. Its records stay."""
        self._execute_sql("UPDATE entries SET is_removed = 1 WHERE id = ?", entry_id)

    def add_attempt(
        self, entry_id: int, path: str, origin: str, digest: str, student_id: str
    ) -> int:
        fields = {"path": path, "origin": origin, "digest": digest, "student_id": student_id}
        return self._insert_row("attempts", entry_id=entry_id, **fields)

    def update_attempt(
        self, attempt_id: int, path: str, origin: str, digest: str, student_id: str
    ) -> None:
        self._execute_sql(
            "UPDATE attempts SET path = ?, origin = ?, digest = ?, student_id = ? WHERE id = ?",
            *(path, origin, digest, student_id, attempt_id),
        )

    def add_attachment(self, attempt_id: int, path: str, digest: str) -> None:
        self._insert_row(
            "attachments", "OR IGNORE", attempt_id=attempt_id, path=path, digest=digest
        )

    def add_file(self, content: bytes) -> str:
        """Store `content` once, and return its digest."""
        digest = hashlib.sha256(content).hexdigest()
        if not self.has_file(digest):
            self._insert_row("files", digest=digest, content=content)
        return digest

    def has_file(self, digest: str) -> bool:
        return bool(self._execute_sql("SELECT 1 FROM files WHERE digest = ?", digest).fetchone())

    def read_file(self, digest: str) -> bytes:
        return self._execute_sql("SELECT content FROM files WHERE digest = ?", digest).fetchone()[0]

    def add_evaluation(self, attempt_id: int, evaluation: Evaluation) -> None:
        details = {k: v for k, v in vars(evaluation).items() if k not in ("status", "marks")}
        with self.transaction():
            key = self._insert_row(
                "evaluations",
                attempt_id=attempt_id,
                status=evaluation.status,
                details=json.dumps(details, default=asdict),
            )
            for question, mark in evaluation.marks.items():
                statement = "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)"
                self._execute_sql(statement, key, question, *astuple(mark))

    def set_edit(
        self, entry_id: int, attempt_id: int | None, kind: EditKind, name: str, value: str
    ) -> bool:
        """Record a mark, comment or cell of the lecturer's. Return whether it is a change."""
        with self.transaction():
            previous = self._execute_sql(
                "SELECT value, attempt_id FROM edits WHERE entry_id = ? AND kind = ? AND name = ? "
                "ORDER BY id DESC",
                *(entry_id, kind, name),
            ).fetchone()
            is_confirmation = value and previous and (attempt_id or 0) > (previous[1] or 0)
            if value == (previous[0] if previous else "") and not is_confirmation:
                return False
            fields = {"kind": kind, "name": name, "value": value}
            self._insert_row("edits", entry_id=entry_id, attempt_id=attempt_id, **fields)
        return True

    def load_assignments(self) -> dict[str, AssignmentRecord]:
        records = {}
        for name, details in self._select_rows("assignments"):
            fields = json.loads(details)
            fields["questions"] = [Question(**question) for question in fields["questions"]]
            records[name] = AssignmentRecord(**fields)
        return records

    def set_assignment(self, record: AssignmentRecord) -> None:
        self._execute_sql(
            "INSERT INTO assignments VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET details = excluded.details",
            *(record.name, json.dumps(asdict(record))),
        )

    def load_exported_rows(self) -> dict[str, ExportedRow]:
        """Return every row that was ever exported or imported, by its key, oldest first."""
        return {
            key: ExportedRow(entry_id, attempt_id, json.loads(cells), json.loads(notes))
            for key, entry_id, attempt_id, cells, notes in self._select_rows("exported_rows")
        }

    def add_exported_row(self, row_key: str, row: ExportedRow) -> None:
        fields = (row.entry_id, row.attempt_id, *map(json.dumps, (row.cells, row.generated_notes)))
        self._execute_sql("REPLACE INTO exported_rows VALUES (?, ?, ?, ?, ?)", row_key, *fields)

    def load_custom_columns(self) -> list[str]:
        return [name for (name,) in self._select_rows("custom_columns")]

    def set_custom_columns(self, names: Iterable[str]) -> None:
        with self.transaction():
            self._execute_sql("DELETE FROM custom_columns")
            for name in names:
                self._insert_row("custom_columns", name=name)

    @cached_property
    def _feedback_names(self) -> set[str]:
        return {
            name.casefold() for (name,) in self._execute_sql("SELECT feedback_name FROM entries")
        }

    def _select_rows(self, table: str) -> sqlite3.Cursor:
        return self._execute_sql(f"SELECT * FROM {table} ORDER BY rowid")

    def _insert_row(self, table: str, conflict_clause: str = "", /, **fields: object) -> int:
        columns, placeholders = ", ".join(fields), ", ".join("?" * len(fields))
        statement = f"INSERT {conflict_clause} INTO {table} ({columns}) VALUES ({placeholders})"
        return self._execute_sql(statement, *fields.values()).lastrowid or 0

    def _execute_sql(self, statement: str, *parameters: Any) -> sqlite3.Cursor:
        # A student's error message can hold an unpaired surrogate, which SQLite cannot store.
        values = [
            value.encode(errors="replace").decode() if isinstance(value, str) else value
            for value in parameters
        ]
        return self._connection.execute(statement, values)
