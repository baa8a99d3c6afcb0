package spill

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryRecordComesBackInOrder(t *testing.T) {
	for _, count := range []int{0, 1, 3, 900, 20_000} {
		s, random := &Sorter{limit: 100}, rand.New(rand.NewPCG(uint64(count), 0))
		var want []string
		for range count {
			key := fmt.Sprintf("%x", random.IntN(5000))
			if want = append(want, key); s.Add([]byte(key), []byte("of "+key)) != nil {
				t.Fatal("a record was refused")
			}
		}
		slices.Sort(want)
		for range 2 {
			var got []string
			err := s.Each(func(key, value []byte) error {
				if got = append(got, string(key)); string(value) != "of "+string(key) {
					return fmt.Errorf("%s has the value %q", key, value)
				}
				return nil
			})
			if err != nil || !slices.Equal(got, want) || len(s.runs) > 2*fanIn {
				t.Errorf("%d records: got %d from %d runs, and %v", count, len(got), len(s.runs), err)
			}
		}
		s.Close()
	}
}
