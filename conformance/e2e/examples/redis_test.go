package examples_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/harness"
	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

const (
	pets         = "CREATE TABLE pets (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO pets VALUES (1, 'Rex'), (2, NULL), (3, '');"
	petsAsHashes = "main:pets:1 id=1 name=Rex\nmain:pets:2 id=2\nmain:pets:3 id=3 name="
)

func redisModule(t *testing.T) string { return harness.Guest(t, example("redis")) }

func copyToRedis(t *testing.T, sql, url string, settings ...string) *harness.Result {
	t.Helper()
	return rig.Quickly(t, fromSQLite(t, sql, url, pluginAt("redis", redisModule(t))).With(settings...).CopyRows())
}

// hashes prints every hash of the first database, as redis-cli sees it.
func hashes(t *testing.T, server *servers.Server) string {
	t.Helper()
	// One script sees one moment, while a task may be writing.
	lines := strings.Split(server.RedisCLI(t, "EVAL", `local lines = {}
		for i, key in ipairs(redis.call('KEYS', '*')) do
			lines[i] = key
			local fields = redis.call('TYPE', key).ok == 'hash' and redis.call('HKEYS', key) or {}
			table.sort(fields)
			for _, field in ipairs(fields) do
				local value = redis.call('HGET', key, field)
				lines[i] = lines[i] .. ' ' .. field .. '=' .. (#value > 99 and #value .. 'B' or value)
			end
		end
		return lines`, "0"), "\n")
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestRedisHoldsASnapshot(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	copyToRedis(t, pets+`CREATE TABLE "a:b" (x TEXT, y TEXT, v BLOB, PRIMARY KEY (x, y));
		INSERT INTO "a:b" VALUES ('1:2', '3', x'00ff'), ('1', '2:3', NULL), ('1%3A2', '3', NULL)`, server.URL("")).Want(0)
	rig.WantSameText(t, "the hashes", "main:a%3Ab:1%253A2:3 x=1%3A2 y=3\nmain:a%3Ab:1%3A2:3 v=\x00\xff x=1:2 y=3\nmain:a%3Ab:1:2%3A3 x=1 y=2:3\n"+
		petsAsHashes, hashes(t, server))

	copyToRedis(t, pets, server.URL("5"), `plugins.redis.prefix = "app/"`).Want(0)
	rig.WantEqual(t, "the name", "Rex", server.RedisCLI(t, "-n", "5", "HGET", "app/main:pets:1", "name"))
}

func TestRedisWritesABatchWholeOrNotAtAll(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	server.RedisCLI(t, "SET", "main:pets:3", "another program's")
	copyToRedis(t, pets, server.URL("")).Want(1, `meets the string "main:pets:3"`, "another prefix")
	rig.WantSameText(t, "the keys", "main:pets:3", hashes(t, server))

	server.RedisCLI(t, "DEL", "main:pets:3")
	server.RedisCLI(t, "HSET", "main:pets:3", "old", "x")
	copyToRedis(t, pets, server.URL(""), "sinker.replace = false").Want(1, "id=3", `meets the hash "main:pets:3"`)
	server.RedisCLI(t, "ACL", "SETUSER", "half", "on", ">pw", "~*", "+@all", "-hset")
	copyToRedis(t, strings.Replace(pets, "(1, 'Rex'), (2, NULL), ", "", 1), server.As("half", "pw").URL("")).Want(1, "may not run HSET", "ACL SETUSER")
	rig.WantSameText(t, "the hashes", "main:pets:3 old=x", hashes(t, server))

	copyToRedis(t, pets, server.URL("")).Want(0)
	rig.WantSameText(t, "the hashes", petsAsHashes, hashes(t, server))
}

func TestRedisFollowsChanges(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	db, task := fromPostgres(t, pets+"ALTER TABLE pets ADD story text, ALTER story SET STORAGE EXTERNAL; UPDATE pets SET story = repeat('x', 9000) WHERE id = 1",
		server.URL(""), pluginAt("redis", redisModule(t)))
	dir, holds := harness.NewDir(t), func() string { return hashes(t, server) }
	run := follow(dir, task)
	db.Exec(t, `UPDATE pets SET id = 7 WHERE id = 1; UPDATE pets SET name = '' WHERE id = 2; UPDATE pets SET name = NULL WHERE id = 3;
		INSERT INTO pets VALUES (1, 'New'), (4, 'Gone'); DELETE FROM pets WHERE id = 4`)
	await(t, run, "public:pets:1 id=1 name=New\npublic:pets:2 id=2 name=\npublic:pets:3 id=3\npublic:pets:7 id=7 name=Rex story=9000B", holds)

	server.RedisCLI(t, "CLIENT", "KILL", "TYPE", "normal")
	db.Exec(t, "DELETE FROM pets WHERE id < 7")
	await(t, run, "public:pets:7 id=7 name=Rex story=9000B", holds)
	stop(t, run)

	db.Exec(t, "UPDATE pets SET name = 'Max', story = NULL")
	run = follow(dir, task)
	await(t, run, "public:pets:7 id=7 name=Max", holds)

	db.Exec(t, "TRUNCATE pets; INSERT INTO pets VALUES (8, 'Next')")
	refusal := run.Wait().Want(1, "public.pets", "Make the same change in the target").Stderr
	server.RedisCLI(t, "FLUSHDB")
	run = follow(dir, task.With("extractor."+regexp.MustCompile(`pass_ddl = "\w+"`).FindString(refusal)))
	await(t, run, "public:pets:8 id=8 name=Next", holds)
	stop(t, run)
}

// A target without the role state cannot hold a transaction open, or commit a position with its rows.
func TestRedisIsSentChangesAgainAfterACrash(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	db, task := fromPostgres(t, pets, server.URL(""), pluginAt("redis", redisModule(t)))
	rig.Quickly(t, task.Job("snapshot_and_cdc", "write")).Want(2, "cannot keep a task's progress", "from_log")

	dir := harness.NewDir(t)
	dir.Env = []string{"CAISSON_CRASH_AT=after-commit:1"}
	run := follow(dir, task)
	db.Exec(t, "INSERT INTO pets SELECT n, repeat('x', 1000) FROM generate_series(4, 5000) n")
	if r := run.Wait(); r.Code == 0 || server.RedisCLI(t, "DBSIZE") != "5000" {
		t.Fatalf("want a crash once the rows are there, got %s", r)
	}
	dir.Env = nil
	run = follow(dir, task)
	db.Exec(t, "DELETE FROM pets WHERE id > 1")
	await(t, run, "1", func() string { return server.RedisCLI(t, "DBSIZE") })
	stop(t, run)

	db.Exec(t, "UPDATE pets SET name = 'Last'")
	dir.Run("cutover", "--in-process", "task.toml").Want(0, "cut over")
	rig.WantSameText(t, "the hashes", "public:pets:1 id=1 name=Last", hashes(t, server))
}

func TestRedisOverTLS(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis)
	secure := server.At("localhost")
	secure.Port = server.TLSPort
	verified := func(ca string) *harness.Result {
		return copyToRedis(t, pets, secure.URL(""), `sinker.ssl_mode = "verify_full"`, fmt.Sprintf("sinker.ssl_ca_path = %q", ca))
	}
	verified(server.WrongCAFile).Want(1, "certificate")
	copyToRedis(t, pets, secure.URL("")).Want(1, "if that port speaks TLS, set ssl_mode")
	rig.WantSameText(t, "the hashes", "", hashes(t, server))
	verified(server.CAFile).Want(0)
	rig.WantSameText(t, "the hashes", petsAsHashes, hashes(t, server))
}

func TestRedisExplainsWhatItRefuses(t *testing.T) {
	server := servers.Dedicated(t, servers.Redis, "maxmemory=1")
	for _, c := range []struct {
		sql, url string
		code     int
		want     string
	}{
		{pets, server.As("", "not-the-password").URL(""), 1, "check the user and the password"},
		{pets, "redis://" + server.Address(), 1, "give a password"},
		{pets, server.URL("99"), 2, "correct the number in the URL's path"},
		{pets, server.URL("shop"), 2, "not the number of a database"},
		{pets, server.URL("") + "?pool=2", 2, "the parameter pool"},
		{pets, server.URL(""), 1, "raise the server's maxmemory"},
		{"CREATE TABLE log (v TEXT); INSERT INTO log VALUES ('a')", server.URL(""), 1, "table main.log has no key"},
	} {
		r := copyToRedis(t, c.sql, c.url).Want(c.code, c.want)
		if text := r.String(); strings.Contains(text, server.Password) || strings.Contains(text, "not-the-password") {
			t.Errorf("a password is shown: %s", r)
		}
	}
	rig.WantEqual(t, "the count of keys", "0", server.RedisCLI(t, "DBSIZE"))
}
