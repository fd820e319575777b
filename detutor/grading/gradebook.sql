-- One row of the CSV: what one sender submitted for one assignment.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    assignment TEXT NOT NULL,  -- empty if unknown
    sender TEXT NOT NULL,  -- JSON: the name, the LMS and the LMS's identifier
    feedback_name TEXT NOT NULL,
    is_removed INTEGER NOT NULL DEFAULT 0
);

-- One version of an entry's main file.
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries,
    path TEXT NOT NULL,  -- within the source
    origin TEXT NOT NULL,  -- the absolute path; empty for a row that was imported from a CSV
    digest TEXT NOT NULL,  -- of a row in files; empty if the content is not stored
    student_id TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE attachments (
    attempt_id INTEGER NOT NULL REFERENCES attempts,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (attempt_id, path, digest)
);

-- Notebooks, attachments and every edited CSV, by SHA-256.
CREATE TABLE files (digest TEXT PRIMARY KEY, content BLOB NOT NULL);

-- One grading of an attempt. Rows are only added.
CREATE TABLE evaluations (
    id INTEGER PRIMARY KEY,
    attempt_id INTEGER NOT NULL REFERENCES attempts,
    status TEXT NOT NULL CHECK (status IN ('graded', 'rejected', 'failed')),
    details TEXT NOT NULL,  -- JSON: the other fields of records.Evaluation
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE marks (
    evaluation_id INTEGER NOT NULL REFERENCES evaluations,
    question TEXT NOT NULL,
    points REAL NOT NULL,
    out_of REAL NOT NULL,
    comment TEXT NOT NULL,
    detail TEXT NOT NULL,  -- for the lecturer only
    UNIQUE (evaluation_id, question)
);

-- What the lecturer entered. Rows are only added: the last one counts, and an empty value clears.
CREATE TABLE edits (
    id INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries,
    attempt_id INTEGER REFERENCES attempts,  -- the one that the lecturer saw
    kind TEXT NOT NULL CHECK (kind IN ('mark', 'comment', 'column')),
    name TEXT NOT NULL,  -- a question's grade_id, or a column of the CSV
    value TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX edits_by_entry ON edits (entry_id);

-- What the exports need of an assignment, so that they do not depend on --course.
CREATE TABLE assignments (name TEXT PRIMARY KEY, details TEXT NOT NULL);

-- Every row as it was exported. A cell that differs from it was typed by the lecturer.
CREATE TABLE exported_rows (
    row_key TEXT PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries,
    attempt_id INTEGER REFERENCES attempts,
    cells TEXT NOT NULL,  -- JSON
    generated_notes TEXT NOT NULL  -- JSON
);

-- The columns that the lecturer added to the CSV, in order.
CREATE TABLE custom_columns (name TEXT NOT NULL UNIQUE);
