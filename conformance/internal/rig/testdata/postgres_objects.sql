-- Every kind of object that the connector reads.
CREATE SCHEMA shop;
COMMENT ON SCHEMA shop IS 'the shop';
SET search_path = shop, public;
CREATE EXTENSION btree_gist SCHEMA public;
CREATE EXTENSION pg_trgm SCHEMA public;
CREATE COLLATION bytewise (locale = 'C');
CREATE TYPE state AS ENUM ('new', 'paid', 'it''s');
CREATE TYPE address AS (street text COLLATE "C", zip int);
COMMENT ON COLUMN address.zip IS 'postal';
CREATE DOMAIN price AS numeric(10, 2) DEFAULT 0 NOT NULL CONSTRAINT positive CHECK (VALUE >= 0);
COMMENT ON DOMAIN price IS 'money';
CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE SEQUENCE ticket AS integer START 100 INCREMENT 5 MAXVALUE 9000 CACHE 3 CYCLE;
CREATE SEQUENCE countdown INCREMENT -1;
COMMENT ON SEQUENCE ticket IS 'tickets';

CREATE FUNCTION slug(name text, most int DEFAULT 9) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS 'SELECT lower(left(name, most))';
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = shop, public SET work_mem = '8MB' AS $body$
BEGIN
  NEW.note := $$it's$$; -- a comment
  RETURN NEW;
END
$body$;
COMMENT ON FUNCTION touch() IS 'sets the note';

CREATE TABLE users (
  id serial PRIMARY KEY,
  email varchar(80) COLLATE "C" NOT NULL UNIQUE,
  name text COLLATE bytewise DEFAULT E'line\nbreak \\',
  kind varchar(8) DEFAULT 'NULL' CHECK (kind IN ('a', 'b', 'NULL')),
  age smallint CONSTRAINT adult CHECK (age BETWEEN 18 AND 150 AND age <> 99),
  home address,
  "order" int DEFAULT nextval('ticket'),
  joined timestamptz(3) DEFAULT CURRENT_TIMESTAMP(3),
  handle text GENERATED ALWAYS AS (slug(email)) STORED,
  note text
) WITH (fillfactor = 70, autovacuum_enabled = false, toast.autovacuum_enabled = false);
COMMENT ON TABLE users IS E'it''s a \\ table\nof users';
COMMENT ON COLUMN users.email IS '<b>&';
ALTER TABLE users ALTER note SET STORAGE EXTERNAL, ALTER age SET STATISTICS 50, ALTER age SET (n_distinct = 10);
ALTER TABLE users ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY USING INDEX users_email_key, CLUSTER ON users_pkey;
CREATE INDEX by_name ON users (name DESC NULLS LAST, age) INCLUDE (kind) WITH (fillfactor = 80) WHERE age > 20;
CREATE UNIQUE INDEX by_lower ON users (lower(email) text_pattern_ops);
ALTER INDEX by_lower ALTER COLUMN 1 SET STATISTICS 20;
CREATE INDEX by_trigram ON users USING gin (note gin_trgm_ops);
COMMENT ON INDEX by_name IS 'sorted';
COMMENT ON CONSTRAINT adult ON users IS 'grown up';
CREATE STATISTICS user_shape (ndistinct) ON kind, age FROM users;
CREATE TRIGGER touched BEFORE UPDATE OF email ON users FOR EACH ROW WHEN (OLD.email <> NEW.email) EXECUTE FUNCTION touch();
CREATE TRIGGER resting BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION touch();
ALTER TABLE users DISABLE TRIGGER resting;

CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 2) PRIMARY KEY WITH (fillfactor = 90),
  user_id int NOT NULL CONSTRAINT fk1 REFERENCES users ON DELETE CASCADE ON UPDATE RESTRICT DEFERRABLE INITIALLY DEFERRED,
  status state DEFAULT 'new',
  total price,
  tags state[],
  during tstzrange,
  size span,
  CONSTRAINT no_overlap EXCLUDE USING gist (user_id WITH =, during WITH &&) WHERE (status <> 'new')
);
ALTER TABLE orders ADD CONSTRAINT small CHECK (total < 1000) NOT VALID;
ALTER TABLE users ADD COLUMN last_order bigint CONSTRAINT fk1 REFERENCES orders ON DELETE SET NULL;
CREATE POLICY own ON users AS RESTRICTIVE FOR UPDATE USING (EXISTS (SELECT FROM orders o WHERE o.user_id = users.id)) WITH CHECK (age > 0);
CREATE RULE keep AS ON DELETE TO orders WHERE OLD.status = 'paid' DO INSTEAD NOTHING;

CREATE TABLE events (id bigint, at date NOT NULL, what text DEFAULT 'x' CHECK (what <> ''), user_id int REFERENCES users, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01') PARTITION BY HASH (id);
CREATE TABLE events_2024_0 PARTITION OF events_2024 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE events_2024_1 PARTITION OF events_2024 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
ALTER TABLE events_rest ALTER what SET DEFAULT 'rest';
CREATE INDEX ON events (what);
CREATE INDEX rest_only ON events_rest (user_id);

CREATE TABLE things (id int NOT NULL, label text DEFAULT 'thing' CHECK (label <> ''));
CREATE TABLE gadgets (volts int) INHERITS (things);
ALTER TABLE things ADD COLUMN late int;
CREATE UNLOGGED TABLE "a.b" ("Mixed Case" int, "json" json);
ALTER TABLE "a.b" REPLICA IDENTITY FULL;

CREATE VIEW adults WITH (security_barrier) AS
  SELECT id, email, CASE WHEN age > 60 THEN 'old' ELSE E'not\nold' END AS band FROM users WHERE kind IN ('a', 'b') WITH CHECK OPTION;
CREATE VIEW buyers AS SELECT adults.email, count(*) AS n FROM adults JOIN orders ON orders.user_id = adults.id GROUP BY 1;
CREATE VIEW by_key AS SELECT u.id, u.email, (SELECT max(total) FROM orders WHERE user_id = u.id) AS most FROM users u GROUP BY u.id;
COMMENT ON VIEW buyers IS 'who bought';
COMMENT ON COLUMN buyers.n IS 'orders';
CREATE MATERIALIZED VIEW totals AS SELECT user_id, sum(total) AS total FROM orders GROUP BY user_id WITH NO DATA;
CREATE UNIQUE INDEX ON totals (user_id);
CREATE FUNCTION orders_of(u users) RETURNS SETOF orders LANGUAGE sql STABLE ROWS 5 AS 'SELECT * FROM shop.orders WHERE user_id = u.id';
CREATE PROCEDURE forget(who int, INOUT done boolean DEFAULT false) LANGUAGE sql AS 'DELETE FROM shop.users WHERE id = who RETURNING true';
