"""Vote records: damage, renaming, concurrent writers, write errors and released files."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from event_log_support import LECTURE, RELEASED_DIRECTORY, RELEASED_RECORD, cast_vote

from detutor.errors import InputError
from detutor.export.tables import encode_csv
from detutor.lecture.files import MAX_FILE_LENGTH, parse_lecture_file, serialize_lecture
from detutor.lecture.serialization import generate_vote_rows
from detutor.server.lecture.event_log import EventLog, StorageError, list_records, read_record
from detutor.server.lecture.event_log_format import decode_record


def get_rounds(session):
    return [answers.rounds for answers in session.answers]


def read_rounds(event_log):
    return get_rounds(read_record(event_log.path.parent, event_log.name).session)


@pytest.fixture
def event_log(tmp_path):
    event_log = EventLog.create(tmp_path / "records", LECTURE)
    cast_vote(event_log, "p", 2)
    for event_type in ("again", "next"):
        event_log.apply_and_store({"type": event_type})
        cast_vote(event_log, "p", 0)
        cast_vote(event_log, "q", 1)
    yield event_log
    event_log.close()


@pytest.mark.slow
def test_decode_record_tolerates_any_damaged_byte(event_log):
    content, expected = event_log.path.read_bytes(), list(generate_vote_rows(event_log.session))
    for index in range(len(content)):
        damaged = content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]
        decoded = decode_record(damaged, "name")
        assert (list(generate_vote_rows(decoded.session)), decoded.session.step_index) == (
            expected,
            1,
        )


@pytest.mark.parametrize(
    "garbage", [b"", b"\xff\0", b"[" * 10**5, b"9" * 5000, b"[1]", b"{}"], ids=len
)
def test_decode_record_tolerates_any_damaged_line(event_log, garbage):
    lines = event_log.path.read_bytes().splitlines()
    for index in range(len(lines)):
        content = b"\r\n".join([*lines[:index], garbage, *lines[index + 1 :]])
        assert get_rounds(decode_record(content, "name").session) == get_rounds(event_log.session)


def test_lost_navigation_events_lose_no_vote_and_resuming_adds_no_duplicate(event_log):
    entry = {"type": "entry", "step": 2, "student": "p", "numbers": {"x": 1.0}}
    event_log.store_and_apply(entry)
    event_log.close()
    lines = event_log.path.read_bytes().splitlines()
    event_log.path.write_bytes(b"\n".join(line for line in lines if b"position" not in line))
    resumed = EventLog.resume(event_log.path.parent, event_log.name)
    assert "2 of its events" in resumed.damage_warning
    resumed.apply_and_store({"type": "next"})
    reread = read_record(event_log.path.parent, event_log.name)
    assert list(generate_vote_rows(reread.session)) == list(generate_vote_rows(event_log.session))
    assert reread.lost_event_count == 0


@pytest.mark.parametrize("change", ["rename", "move", "delete", "truncate", "replace", "directory"])
def test_record_is_complete_after_its_file_changes_under_the_server(event_log, tmp_path, change):
    path = event_log.path
    {
        "rename": lambda: path.rename(path.with_name("Woche 1 ü.txt")),
        "move": lambda: path.rename(tmp_path / "elsewhere.jsonl"),
        "delete": path.unlink,
        "truncate": lambda: os.truncate(path, 40),
        "replace": lambda: Path(shutil.copy(path, tmp_path / "copy")).replace(path),
        "directory": lambda: shutil.rmtree(path.parent),
    }[change]()
    cast_vote(event_log, "r", 2)
    assert list(list_records(path.parent)) == [event_log.name]
    assert read_rounds(event_log) == [
        [{"p": 2}, {"p": 0, "q": 1}],
        [{"p": 0, "q": 1, "r": 2}],
        [{}],
    ]


def test_event_log_allows_one_writer(event_log):
    with pytest.raises(InputError, match="in use by another"):
        EventLog.resume(event_log.path.parent, event_log.name)
    event_log.close()
    assert EventLog.resume(event_log.path.parent, event_log.name).session.step_index == 1
    with pytest.raises(InputError, match="too late"):
        cast_vote(event_log, "r", 0)


def test_vote_that_cannot_be_stored_is_refused_but_navigation_continues(event_log, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        event_log.apply_and_store({"type": "next"})
        with pytest.raises(StorageError):
            cast_vote(event_log, "r", 0)
    assert os.strerror(errno.ENOSPC) in event_log.storage_warning
    assert event_log.session.current_answers.rounds == read_rounds(event_log)[2] == [{}]
    cast_vote(event_log, "s", 1)
    assert (read_rounds(event_log)[2], event_log.storage_warning) == ([{"s": 1}], "")


@pytest.mark.slow
@pytest.mark.parametrize(
    "step", ['title = " "\nview = ""', f'title = "S"\nview = "formula={"é" * 450_000}"'], ids=len
)
def test_record_of_any_accepted_lecture_reopens(tmp_path, step):
    lecture = parse_lecture_file(f'title = "T"\n[[step]]\n{step}')
    assert len(step) < 100 or len(serialize_lecture(lecture)) > MAX_FILE_LENGTH
    event_log = EventLog.create(tmp_path, lecture)
    event_log.apply_and_store({"type": "next"})
    assert read_record(tmp_path, event_log.name).session.lecture == lecture


@pytest.mark.parametrize("name", [RELEASED_RECORD.stem, "renamed"])
def test_released_record_gives_the_released_csv_before_and_after_resuming(tmp_path, name):
    shutil.copy(RELEASED_RECORD, tmp_path / f"{name}.jsonl")
    event_log = EventLog.resume(tmp_path, name)
    assert (event_log.session.step_index, event_log.session.blocked_from_nicknames) == (
        4,
        {"b" * 16},
    )
    event_log.apply_and_store({"type": "back"})
    for session in (event_log.session, read_record(tmp_path, name).session):
        assert (
            encode_csv(generate_vote_rows(session))
            == (RELEASED_DIRECTORY / "votes.csv").read_bytes()
        )
        assert [answers.is_revealed for answers in session.answers] == [0, 1, 0, 1, 0]


def test_damaged_line_of_a_released_record_affects_no_other_answer():
    def list_answers(session):
        votes = {
            (step, round_index, student, str(vote))
            for step, rounds in enumerate(get_rounds(session))
            for round_index, votes in enumerate(rounds)
            for student, vote in votes.items()
        }
        return votes | {
            (entry.student, entry.values["tuning"]) for entry in session.answers[3].entries
        }

    lines = RELEASED_RECORD.read_bytes().splitlines()[1:]
    intact = decode_record(b"\n".join(lines), "name").session
    for index, line in enumerate(lines[1:], 1):
        decoded = decode_record(b"\n".join([*lines[:index], line[:9], *lines[index + 1 :]]), "name")
        is_answer = b'"vote"' in line or b'"type": "entry"' in line
        assert len(list_answers(intact) - list_answers(decoded.session)) <= is_answer
        assert decoded.lost_event_count >= 1
        for entry in decoded.session.answers[3].entries:
            assert "fresh" not in entry.values or entry in intact.answers[3].entries


@pytest.mark.parametrize(
    "header",
    [
        b"",
        b"[]",
        b"7",
        b'{"version": 1}',
        b'{"version": 1, "lecture": 3}',
        b"[" * 10**5,
        b"9" * 5000,
    ],
    ids=len,
)
def test_damaged_first_line_of_a_released_record_is_an_input_error(header):
    content = b"\n".join([header, *RELEASED_RECORD.read_bytes().splitlines()[2:]])
    with pytest.raises(InputError, match=r"week-1 cannot be opened: its first line"):
        decode_record(content, "week-1")


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "vote", "student": [], "ballot": "n/2/1", "vote": 0}',
        '{"type": "vote", "student": "z", "ballot": "n/2/99999999999", "vote": 0}',
        '{"type": "vote", "student": "z", "ballot": "n/-1/1", "vote": 0}',
        '{"type": "entry", "student": "z", "step": 3, "numbers": {"x": 1%s}}' % ("0" * 400),
        '{"type": "entry", "student": "z", "step": "3", "numbers": 1}',
        '{"type": "rescored", "step": 3, "entry": 99, "numbers": {}}',
        '{"type": [[]]}',
    ],
    ids=len,
)
def test_invalid_event_in_a_released_record_is_skipped(line):
    decoded = decode_record(RELEASED_RECORD.read_bytes() + b"\n" + line.encode(), "name")
    assert decoded.lost_event_count == 1
    assert (
        encode_csv(generate_vote_rows(decoded.session))
        == (RELEASED_DIRECTORY / "votes.csv").read_bytes()
    )
