-- What only replicas need. It is run at each migration, while none is running,
-- and holds nothing that a backup needs. A change to it takes a new migration.

CREATE SEQUENCE IF NOT EXISTS replica_ids AS integer;

-- A replica is there for as long as its writer's connection holds this lock.
-- That connection itself is told that it is gone.
CREATE OR REPLACE FUNCTION gone(replica integer) RETURNS boolean LANGUAGE sql VOLATILE
    AS 'SELECT pg_try_advisory_xact_lock_shared(1668441442, replica)';

-- Which replica has a session, by its id, or a chat account.
CREATE TABLE IF NOT EXISTS claims (
    name    TEXT PRIMARY KEY,
    replica INTEGER NOT NULL
);

-- The sums of usage that budgets look at. An account is '', agent:ID or user:ID.
CREATE TABLE IF NOT EXISTS spending (
    day     TEXT NOT NULL,
    account TEXT NOT NULL,
    usd     DOUBLE PRECISION NOT NULL,
    tokens  BIGINT NOT NULL,
    PRIMARY KEY (day, account)
);
TRUNCATE spending;
INSERT INTO spending
SELECT day, account, sum(cost), sum(input + output + cache_read + cache_write)
FROM usage, unnest(ARRAY['', 'agent:' || agent_id, 'user:' || user_id]) account
WHERE day >= to_char(now() - interval '2 days', 'YYYY-MM-DD')
GROUP BY day, account;

-- What the model calls under way may yet spend.
CREATE TABLE IF NOT EXISTS holds (
    id       TEXT PRIMARY KEY,
    replica  INTEGER NOT NULL,
    accounts TEXT[] NOT NULL,
    usd      DOUBLE PRECISION NOT NULL,
    tokens   BIGINT NOT NULL
);

-- Text sorts and folds by its bytes, as in SQLite, whatever the database's locale.
DO $$
DECLARE c record;
BEGIN
    FOR c IN SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = current_schema() AND data_type = 'text' AND collation_name IS NULL
    LOOP
        EXECUTE format('ALTER TABLE %I ALTER %I TYPE text COLLATE "C"', c.table_name, c.column_name);
    END LOOP;
END $$;

-- It is written last, and so shows that all of this was done for a format.
CREATE TABLE IF NOT EXISTS replica_format (format BIGINT NOT NULL);
TRUNCATE replica_format;
INSERT INTO replica_format SELECT max(version_id) FROM goose_db_version;
