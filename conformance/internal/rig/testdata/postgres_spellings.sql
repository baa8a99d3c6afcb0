-- What servers of different versions print differently.
CREATE TABLE t (
  id int PRIMARY KEY, s text, v varchar(9), d date, ts timestamp, tz timestamptz, j jsonb, a int[], n numeric, "system_user" text, "json" int,
  d1 timestamp DEFAULT (now() AT TIME ZONE 'utc'), d2 date DEFAULT CURRENT_DATE, d3 text DEFAULT CURRENT_USER, d4 time DEFAULT LOCALTIME(2),
  d5 text DEFAULT trim(both 'x' from 'xax'), d6 uuid DEFAULT gen_random_uuid(), d7 interval DEFAULT '1 day', d8 int DEFAULT -1, d9 text[] DEFAULT '{}',
  CONSTRAINT c1 CHECK (trim(s) <> '' AND trim(leading from s) = s AND trim(trailing 'x' from v) <> ''),
  CONSTRAINT c2 CHECK (substring(s from 1 for 2) <> 'x' AND substring(s from 3) <> 'y' AND substring(s, 1, 2) <> 'z' AND substring(s from 'a+') IS NULL),
  CONSTRAINT c3 CHECK (position('a' in s) > 0 AND overlay(s placing 'x' from 1 for 2) <> '' AND overlay(s placing 'x' from 1) <> ''),
  CONSTRAINT c4 CHECK (date_part('year', d) > 2000),
  CONSTRAINT c5 CHECK ((ts, ts) OVERLAPS (ts, ts) OR s SIMILAR TO 'a%' OR s LIKE 'b!%' ESCAPE '!' OR s IS NFC NORMALIZED OR normalize(s) = s),
  CONSTRAINT c6 CHECK (j -> 'a' IS NOT NULL AND a[1] = ANY (a) AND coalesce(n, 0) BETWEEN SYMMETRIC 1 AND 2 AND (tz AT TIME ZONE 'UTC')::date > d));
CREATE TABLE u (id int, t_id int, n int);
CREATE INDEX ON t (trim(s), (tz AT TIME ZONE 'UTC'), (j ->> 'k'));
CREATE VIEW plain AS SELECT id, s AS v, v AS s FROM t WHERE id > 1 ORDER BY t.s, 1 LIMIT 5 OFFSET 1;
CREATE VIEW aliased AS SELECT x.id, x::text AS whole, (SELECT count(*) FROM u WHERE u.t_id = x.id) AS n FROM t x WHERE EXISTS (SELECT 1 FROM u WHERE n = x.id);
CREATE VIEW joined AS SELECT t.id, sum(u.n) OVER (PARTITION BY t.id ORDER BY u.id) AS s FROM t LEFT JOIN u ON u.t_id = t.id JOIN u w USING (t_id);
CREATE VIEW united AS SELECT id, 'a' AS kind, NULL::int AS z, 1 AS one FROM t UNION ALL SELECT id, 'b', NULL, 2 FROM u UNION SELECT id + 1, 'c'::text, max(n), 3 FROM u GROUP BY 1;
CREATE VIEW nested AS SELECT q.id FROM (SELECT id FROM t) q;
CREATE VIEW common AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 5) SELECT n FROM c;
CREATE VIEW series AS SELECT g FROM generate_series(1, 3) g;
CREATE VIEW listed AS SELECT * FROM (VALUES (1, 'a'), (2, 'b')) v(n, s);
CREATE VIEW bare AS SELECT 1 AS one, CURRENT_DATE AS today, (SELECT max(id) FROM t) AS most;
CREATE VIEW grouped AS SELECT DISTINCT ON (v) v, count(*) FILTER (WHERE id > 0) AS n, date_part('day', max(d))::int AS day FROM ONLY t GROUP BY ROLLUP (v) HAVING count(*) > 1;
CREATE VIEW lateral_one AS SELECT t.id, l.n FROM t, LATERAL (SELECT n FROM u WHERE t_id = t.id LIMIT 1) l;
CREATE POLICY p ON t USING (s = CURRENT_USER AND id IN (SELECT t_id FROM u));
CREATE RULE r AS ON INSERT TO plain DO INSTEAD INSERT INTO u (id) VALUES (NEW.id);
CREATE RULE r AS ON UPDATE TO nested DO INSTEAD UPDATE u SET n = n + 1 WHERE id = OLD.id;
CREATE STATISTICS st ON id, s FROM t;
CREATE PROCEDURE pr(a int, INOUT b text) LANGUAGE sql AS 'SELECT b';
CREATE TYPE floats AS RANGE (subtype = float8);
CREATE UNLOGGED TABLE quick (id serial, other int GENERATED ALWAYS AS IDENTITY);
CREATE TABLE parted (id int GENERATED ALWAYS AS IDENTITY, k int NOT NULL) PARTITION BY LIST (k);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1, 2);
