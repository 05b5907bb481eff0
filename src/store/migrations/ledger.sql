-- Sizes are estimated tokens. `at` is Unix seconds, and `day` the local date as YYYY-MM-DD.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    surface TEXT NOT NULL,
    tier TEXT NOT NULL,
    rule TEXT NOT NULL,
    action TEXT NOT NULL,
    tool TEXT NOT NULL,
    path TEXT NOT NULL,
    question TEXT NOT NULL,
    failed INTEGER NOT NULL,
    baseline INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    follow_up INTEGER NOT NULL,
    turns INTEGER NOT NULL
) STRICT;
CREATE INDEX ledger_at ON ledger (at);

-- One exchange with a worker. A figure that nobody reported is NULL.
CREATE TABLE spend (
    entry INTEGER NOT NULL,
    at INTEGER NOT NULL,
    day TEXT NOT NULL,
    worker TEXT NOT NULL,
    model TEXT NOT NULL,
    input INTEGER,
    output INTEGER,
    billed_dollars REAL,
    estimated_dollars REAL,
    millis INTEGER NOT NULL
) STRICT;
CREATE INDEX spend_at ON spend (at);

-- One file in one answered call, in the order that finds repeats without sorting.
CREATE TABLE delegated (
    path TEXT NOT NULL,
    question TEXT NOT NULL,
    at INTEGER NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (path, question, at, entry)
) STRICT, WITHOUT ROWID;

-- The spool files whose rows are in, kept until those files are gone.
CREATE TABLE folded (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Daily sums, so that a report's time depends on the days it covers and not on their rows.
-- Each view gives single rows the columns of those sums, and then their time and id.
CREATE TABLE ledger_days (
    day TEXT, project TEXT, rule TEXT, tool TEXT,
    calls INTEGER, failed INTEGER, follow_ups INTEGER,
    baseline INTEGER, delivered INTEGER, follow_up INTEGER, turns INTEGER,
    PRIMARY KEY (day, project, rule, tool)
) STRICT, WITHOUT ROWID;

CREATE VIEW ledger_terms AS
SELECT day, project, rule, tool,
    action != 'follow-up' AS calls, failed, action = 'follow-up' AS follow_ups,
    baseline, delivered, follow_up, turns, at, id
FROM ledger;

CREATE TRIGGER ledger_sums AFTER INSERT ON ledger BEGIN
    INSERT INTO ledger_days
    SELECT day, project, rule, tool, calls, failed, follow_ups, baseline, delivered, follow_up, turns
    FROM ledger_terms WHERE id = new.id
    ON CONFLICT DO UPDATE SET
        calls = calls + excluded.calls,
        failed = failed + excluded.failed,
        follow_ups = follow_ups + excluded.follow_ups,
        baseline = baseline + excluded.baseline,
        delivered = delivered + excluded.delivered,
        follow_up = follow_up + excluded.follow_up,
        turns = turns + excluded.turns;
END;

CREATE TABLE spend_days (
    day TEXT, worker TEXT, model TEXT,
    requests INTEGER, unreported INTEGER, unpriced INTEGER, input INTEGER, output INTEGER,
    billed_dollars REAL, estimated_dollars REAL, millis INTEGER,
    PRIMARY KEY (day, worker, model)
) STRICT, WITHOUT ROWID;

CREATE VIEW spend_terms AS
SELECT day, worker, model, 1 AS requests, input IS NULL AS unreported,
    coalesce(billed_dollars, estimated_dollars) IS NULL AS unpriced,
    coalesce(input, 0) AS input, coalesce(output, 0) AS output,
    coalesce(billed_dollars, 0.0) AS billed_dollars,
    coalesce(estimated_dollars, 0.0) AS estimated_dollars, millis, at, rowid AS id
FROM spend;

CREATE TRIGGER spend_sums AFTER INSERT ON spend BEGIN
    INSERT INTO spend_days
    SELECT day, worker, model, requests, unreported, unpriced, input, output,
        billed_dollars, estimated_dollars, millis
    FROM spend_terms WHERE id = new.rowid
    ON CONFLICT DO UPDATE SET
        requests = requests + excluded.requests,
        unreported = unreported + excluded.unreported,
        unpriced = unpriced + excluded.unpriced,
        input = input + excluded.input,
        output = output + excluded.output,
        billed_dollars = billed_dollars + excluded.billed_dollars,
        estimated_dollars = estimated_dollars + excluded.estimated_dollars,
        millis = millis + excluded.millis;
END;
