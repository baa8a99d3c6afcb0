package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for raw, want := range map[string]string{
		"": "", "\ufeffa\r\nb\rc\n": "a\nb\nc\n", "\xff\xfea\x00\r\x00\n\x00": "a\n", "\xfe\xff\x00a\xd8\x3d\xde\x00": "a😀",
		"a\x00\xe9\x00": "aé", "\x00a\x00\xe9": "aé",
	} {
		if got, err := Decode([]byte(raw)); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v; want %q", raw, got, err, want)
		}
	}
	for raw, want := range map[string]string{
		"a\r\ncaf\xe9": "line 2 is not UTF-8", "ab\x00": "line 1", "\xff\xfea": "damaged", "\xff\xfe\x3d\xd8": "damaged", "\xff\xfe\x3d\xd8a\x00": "damaged",
	} {
		if _, err := Decode([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", raw, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("a\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 3); err != nil || string(got) != "a\n" {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	if _, err := Read(path, 2); !errors.Is(err, ErrTooLarge) {
		t.Errorf("over the limit: got %v", err)
	}
	if _, err := Read(filepath.Dir(path), 9); err == nil || !strings.Contains(err.Error(), "is a folder") {
		t.Errorf("a folder: got %v", err)
	}
}
