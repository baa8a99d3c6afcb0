package sandbox

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"github.com/tetratelabs/wazero"
	"pgregory.net/rapid"
)

func section(id byte, body ...byte) []byte {
	return append(binary.AppendUvarint([]byte{id}, uint64(len(body))), body...)
}

// moduleWith has the ABI's exports, one page of memory and these data segments. Its call returns 7.
func moduleWith(segments map[int][]byte, order []int) []byte {
	wasm := append([]byte("\x00asm\x01\x00\x00\x00"), section(1, 3, 0x60, 0, 0, 0x60, 1, 0x7f, 1, 0x7f, 0x60, 3, 0x7f, 0x7f, 0x7f, 1, 0x7f)...)
	wasm = append(append(wasm, section(3, 3, 0, 1, 2)...), section(5, 1, 0, 1)...)
	wasm = append(wasm, section(7, []byte("\x04\x06memory\x02\x00\x0ecaisson_abi_v1\x00\x00\x0ecaisson_buffer\x00\x01\x0ccaisson_call\x00\x02")...)...)
	wasm = append(wasm, section(10, 3, 2, 0, 0x0b, 4, 0, 0x41, 0, 0x0b, 4, 0, 0x41, 7, 0x0b)...)
	data := binary.AppendUvarint(nil, uint64(len(order)))
	for _, at := range order {
		data = append(data, 0, 0x41, byte(at)|0x80, byte(at>>7)|0x80, 0, 0x0b, byte(len(segments[at])))
		data = append(data, segments[at]...)
	}
	return append(wasm, section(11, data...)...)
}

func startingMemory(t *rapid.T, wasm []byte) []byte {
	r := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer func() { _ = r.Close(t.Context()) }()
	m, err := r.Instantiate(t.Context(), wasm)
	if err != nil {
		t.Fatal(err)
	}
	memory, _ := m.Memory().Read(0, m.Memory().Size())
	return bytes.Clone(memory)
}

func TestAnOutlineStartsWithTheSameMemory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		segments, order, at := map[int][]byte{}, []int(nil), 0
		for _, step := range rapid.SliceOfN(rapid.IntRange(-200, 300), 0, 20).Draw(t, "steps") {
			at = max(at+step, 0)
			segments[at], order = rapid.SliceOfN(rapid.Byte(), 0, 30).Draw(t, "data"), append(order, at)
		}
		wasm := moduleWith(segments, order)
		outlined, err := outline(wasm)
		if err != nil || !bytes.Equal(startingMemory(t, outlined), startingMemory(t, wasm)) {
			t.Fatalf("the memories differ (%v)", err)
		}
	})
}

func TestTheCacheNeverRunsAnOutlinesOwnCode(t *testing.T) {
	opts, wasm := Options{CacheDir: t.TempDir(), MaxMemory: 1 << 20}, moduleWith(nil, nil)
	run := func(what string, wantCold bool) {
		t.Helper()
		cold := false
		m, err := Compile(t.Context(), wasm, "digest", opts, func() { cold = true })
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		in, err := m.Start(t.Context(), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer in.Close()
		if got, err := in.call.Call(t.Context(), 0, 0, 0); err != nil || got[0] != 7 || cold != wantCold {
			t.Errorf("%s: got %v, %v, with cold %t", what, got, err, cold)
		}
	}
	run("the first run", true)
	run("the second run", false)
	for what, damage := range map[string]func(code string) error{
		"code for another processor": func(code string) error { return os.Rename(code, code+"0") },
		"code that is gone":          os.Remove,
		"code that is cut short":     func(code string) error { return os.Truncate(code, 20) },
	} {
		code, _, _ := codeIn(newCacheEntry("digest", opts).dir)
		if err := damage(code); err != nil {
			t.Fatal(err)
		}
		run(what, true)
		run(what+", mended", false)
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(moduleWith(map[int][]byte{1: {1}, 9: {2, 3}}, []int{1, 9}))
	f.Fuzz(func(t *testing.T, wasm []byte) {
		if outlined, _ := outline(wasm); len(outlined) > 20*len(wasm) {
			t.Errorf("%d bytes became %d", len(wasm), len(outlined))
		}
	})
}
