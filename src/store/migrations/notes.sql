-- Notes are the user's own writing: nothing prunes them, and an id is never given out twice.
CREATE TABLE notes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    shelf     TEXT NOT NULL,    -- names the project; 'global' for all of them
    opening   TEXT NOT NULL,    -- a digest that near-duplicates share
    wording   TEXT NOT NULL,    -- a digest of the exact text
    kind      TEXT NOT NULL,
    updated   INTEGER NOT NULL,
    body      TEXT NOT NULL     -- the note, as JSON
);
CREATE INDEX notes_by_age ON notes (shelf, updated);
CREATE INDEX notes_guardrails ON notes (shelf, updated) WHERE kind = 'guardrail';
CREATE INDEX notes_by_opening ON notes (opening, wording);

CREATE TABLE note_ties (
    shelf TEXT NOT NULL,
    tie   TEXT NOT NULL,
    note  INTEGER NOT NULL,
    PRIMARY KEY (shelf, tie, note)
) WITHOUT ROWID;
CREATE INDEX note_ties_by_note ON note_ties (note);

-- Each term starts with its shelf, so one project's words never lengthen another's lists.
CREATE VIRTUAL TABLE note_terms USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

CREATE TABLE note_vectors (
    note   INTEGER PRIMARY KEY,
    model  TEXT NOT NULL,
    vector BLOB NOT NULL        -- a signed byte for each dimension
);

CREATE TABLE note_shelves (
    shelf TEXT PRIMARY KEY,
    notes INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN
    INSERT INTO note_shelves VALUES (new.shelf, 1) ON CONFLICT DO UPDATE SET notes = notes + 1;
END;

CREATE TRIGGER note_removed AFTER DELETE ON notes BEGIN
    UPDATE note_shelves SET notes = notes - 1 WHERE shelf = old.shelf;
    DELETE FROM note_ties WHERE note = old.id;
    DELETE FROM note_terms WHERE rowid = old.id;
    DELETE FROM note_vectors WHERE note = old.id;
END;
