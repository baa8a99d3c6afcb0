package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func (s *Server) launchRedis(dir string, settings []string) (_ *process, err error) {
	if s.TLSPort, err = freePort(); err != nil {
		return nil, err
	}
	s.User = "default"
	args := []string{filepath.Join(s.bin, "redis-server"), "--bind", s.Host, "--port", strconv.Itoa(s.Port),
		"--requirepass", s.Password, "--save", "", "--tls-port", strconv.Itoa(s.TLSPort), "--tls-auth-clients", "no",
		"--tls-cert-file", filepath.Join(dir, certFile), "--tls-key-file", filepath.Join(dir, keyFile)}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		args = append(args, "--"+name, value)
	}
	return spawn(dir, nil, "KILL", args)
}

// RedisCLI runs one command through redis-cli, and returns its raw output less the last newline.
func (s *Server) RedisCLI(t testing.TB, args ...string) string {
	t.Helper()
	output, err := s.redisCLI(t.Context(), args...)
	check(t, err)
	return output
}

func (s *Server) redisCLI(ctx context.Context, args ...string) (string, error) {
	path, err := s.Program("redis-cli")
	if err != nil {
		return "", err
	}
	login := []string{"-e", "--raw", "-h", s.Host, "-p", strconv.Itoa(s.Port), "--user", s.User}
	cmd := exec.CommandContext(ctx, path, append(login, args...)...)
	cmd.Env = append(os.Environ(), "REDISCLI_AUTH="+s.Password)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("redis-cli %q: %w\n%s", args, err, output)
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}
