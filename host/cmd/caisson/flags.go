package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/host"
)

type logFormat struct{ json *bool }

func (logFormat) Type() string { return "text|json" }

func (f logFormat) String() string {
	if *f.json {
		return "json"
	}
	return "text"
}

func (f logFormat) Set(word string) error {
	if *f.json = strings.EqualFold(word, "json"); !*f.json && !strings.EqualFold(word, "text") {
		return errors.New("use text or json")
	}
	return nil
}

type shardFlag struct{ *host.Shard }

func (shardFlag) Type() string { return "I/N" }

func (f shardFlag) String() string {
	if f.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", f.Index, f.Count)
}

func (f shardFlag) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	var badIndex, badCount error
	f.Index, badIndex = strconv.Atoi(strings.TrimSpace(index))
	f.Count, badCount = strconv.Atoi(strings.TrimSpace(count))
	if badIndex != nil || badCount != nil || f.Count < 1 {
		return errors.New("write it as 0/4, for the first of four")
	}
	return nil
}
