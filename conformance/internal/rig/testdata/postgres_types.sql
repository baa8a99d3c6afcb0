-- Every column type, at its extremes. Each table has a row of NULLs too.
CREATE SCHEMA types;
SET search_path = types, public;
CREATE EXTENSION hstore SCHEMA public;
CREATE EXTENSION citext SCHEMA public;
CREATE EXTENSION ltree SCHEMA public;
CREATE TYPE mood AS ENUM ('z', 'a', 'it''s, "so"');
CREATE TYPE pair AS (n numeric, note text, m mood);
CREATE DOMAIN short AS varchar(5) CHECK (VALUE <> 'no');
CREATE DOMAIN shorter AS short;
CREATE DOMAIN blob AS bytea;

CREATE TABLE numbers (
  id int PRIMARY KEY, i2 smallint, i4 integer, i8 bigint, o oid, n numeric, fixed numeric(40, 30),
  f4 real, f8 double precision, cash money, b boolean);
INSERT INTO numbers VALUES
  (0, -32768, -2147483648, -9223372036854775808, 0, 1e-30, 1e-30, 8388609, 1e-9, '-92233720368547758.08', false),
  (-1, 32767, 2147483647, 9223372036854775807, 4294967295, 'NaN', 12.5, 8388610, 2e-9, '92233720368547758.07', true),
  (2147483647, 0, 0, 9007199254740993, 1, 12.50, 0, 'NaN', '-0', 0.01, NULL),
  (3, 1, 1, 1, 1, 1e400, 1, '-Infinity', 'Infinity', 1, true),
  (4, 1, 1, 1, 1, -0.000, 1, 1.4e-45, 5e-324, 1, true),
  (5, 1, 1, 1, 1, 1, 1, 3.4028235e38, 0.1::float8 + 0.2, 1, true);
INSERT INTO numbers (id) VALUES (9);

CREATE TABLE texts (id int PRIMARY KEY, t text, v varchar(9), c char(4), nm name, bytes bytea, j json, jb jsonb, u uuid);
INSERT INTO texts VALUES
  (1, '', '', '', '', '', 'null', 'null', '00000000-0000-0000-0000-000000000000'),
  (2, 'NULL', '\N', 'a ', 'x', '\x005c4e0a0d09ff', ' {"a": 9007199254740993, "a": 2.50} ', '{"a": 9007199254740993, "b": [4e0, 2.50]}', gen_random_uuid()),
  (3, E'tab\there\nline\r\\ back \\. ''q'' "d" \x01', 'é😀 ', 'é', 'n', '\x5c2e', '"\\ \u00e9"', '"\n"', NULL),
  (4, E'\\.', E'\\.\n', NULL, NULL, decode(repeat('00ff', 300000), 'hex'), NULL, NULL, NULL),
  (5, repeat(E'long\\', 200000), NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO texts (id) VALUES (9);

CREATE TABLE times (id int PRIMARY KEY, d date, t time, ts timestamp, tz timestamptz, tz0 timestamptz(0));
INSERT INTO times VALUES
  (1, 'infinity', '24:00:00', '-infinity', 'infinity', '-infinity'),
  (2, '0044-03-15 BC', '00:00:00.000001', '0044-03-15 12:00:00.5 BC', '0044-03-15 12:00:00+00 BC', '1900-01-01 00:00:00+00'),
  (3, '2024-02-03', '12:34:56.5', '2024-10-27 02:30:00', '2024-10-27 02:30:00+02', '2024-10-27 02:30:00+01'),
  (4, '5874897-12-31', '23:59:59.999999', '294276-12-31 23:59:59.999999', '294276-12-31 23:59:59.999999+00', '1970-01-01 00:00:00+00');
INSERT INTO times (id) VALUES (9);

CREATE TABLE others (
  id int PRIMARY KEY, iv interval, ttz timetz, ch "char", bits bit(64), vbits varbit, addr inet, net cidr, mac macaddr, mac8 macaddr8,
  x xml, tv tsvector, tq tsquery, pt point, ln line, sg lseg, bx box, pa path, pg polygon, ci circle, lsn pg_lsn, jp jsonpath,
  r4 int4range, rn numrange, rt tstzrange, rd daterange, class regclass, tid tid, x8 xid8);
INSERT INTO others VALUES
  (1, '1 mon', '12:00+05:45', 'x', repeat('1', 64)::bit(64), '', '::1/64', '10.0.0.0/8', '08:00:2b:01:02:03', '08:00:2b:01:02:03:04:05',
   'text <a>&amp;</a>', 'a:1A ''b c''', 'a & !b', '(0.1,1e-300)', '{1,2,3}', '[(0,0),(1,1)]', '(1,1),(0,0)', '[(0,0),(1,1)]', '((0,0),(1,1),(1,0))',
   '<(0,0),0.3>', 'FFFFFFFF/0', '$.a[*] ? (@ > 1)', 'empty', '(,1.50]', '[2024-10-27 00:30+00,infinity)', '[2024-02-03,)', 'numbers', '(1,2)', '18446744073709551615');
INSERT INTO others (id, iv) VALUES (2, '30 days'), (3, '-1 year +2 days -03:00:00.000001'), (9, NULL);

CREATE TABLE arrays (id int PRIMARY KEY, ints int[], words text[], blobs bytea[], floats float8[], stamps timestamptz[], flags boolean[]);
INSERT INTO arrays VALUES
  (1, '[0:1]={5,6}', '{"",NULL,"NULL","a,b","\\","\""}', ARRAY['\x00ff'::bytea], '{NaN,-0,0.1}', '{"2024-10-27 00:30+00"}', '{t,NULL}'),
  (2, '{{1,2},{3,NULL}}', '{}', '{}', '{}', '{}', '{}');
INSERT INTO arrays (id) VALUES (9);

CREATE TABLE own (id int PRIMARY KEY, m mood, ms mood[], p pair, ps pair[], s shorter, b blob, h hstore, c citext, l ltree);
INSERT INTO own VALUES
  (1, 'it''s, "so"', '{z,a}', ROW(1.50, E'a,"b"\\', 'a'), ARRAY[ROW(NULL, '', NULL)::pair], 'é', '\x00', 'a=>NULL, "b\\"=>"\""', 'MiXed', 'a.b'),
  (2, 'z', '{}', ROW(NULL, NULL, NULL), '{}', '', '', '', '', '');
INSERT INTO own (id) VALUES (9);

CREATE TABLE computed (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, n int, twice int GENERATED ALWAYS AS (n * 2) STORED, at timestamptz DEFAULT now());
ALTER TABLE computed DROP COLUMN gone;
INSERT INTO computed (id, n, at) OVERRIDING SYSTEM VALUE VALUES (0, 1, NULL), (-5, 2, '2001-01-01+00'), (9223372036854775807, NULL, NULL);

CREATE TABLE "odd.""name" ("a b" int, "select" text, "É" text);
INSERT INTO "odd.""name" VALUES (7, 'x', NULL), (7, 'x', NULL), (8, NULL, '');
CREATE TABLE no_columns ();
INSERT INTO no_columns SELECT FROM generate_series(1, 3);
