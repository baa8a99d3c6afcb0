package postgres

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/caisson-dts/caisson/sdk"
)

// position is [sdk.Position.Text] as ape-dts writes it, with the server that it belongs to.
type position struct {
	Type      string `json:"type"`
	LSN       string `json:"lsn"`
	Timestamp string `json:"timestamp"`
	Server    string `json:"system_id,omitempty"`
}

func orderOf(lsn pglogrepl.LSN) string { return fmt.Sprintf("%016X", uint64(lsn)) }

func positionAt(lsn pglogrepl.LSN, at time.Time, server string) sdk.Position {
	text, _ := json.Marshal(position{"PgCdc", lsn.String(), when(!at.IsZero(), at.UTC().Format("2006-01-02 15:04:05.000")), server}) // strings always encode
	return sdk.Position{Text: string(text), Order: orderOf(lsn)}
}

func parsePosition(p sdk.Position) (at position, lsn pglogrepl.LSN, err error) {
	if err = json.Unmarshal([]byte(p.Text), &at); err == nil {
		lsn, err = pglogrepl.ParseLSN(at.LSN)
	}
	if err != nil {
		err = sdk.Errorf(sdk.CodeConfig, "the saved position %.100s is not one of PostgreSQL's; start again with --init", p.Text)
	}
	return at, lsn, err
}

func withServer(p sdk.Position, server string) string {
	at, _, _ := parsePosition(p)
	at.Server = server
	text, _ := json.Marshal(at) // strings always encode
	return string(text)
}

// headOf parses the insert position, which at the start of a page lies past that page's header
// and so beyond the last record, where a reader would never come.
func headOf(text string) pglogrepl.LSN {
	const page, shortHeader, longHeader, leastSegment = 8192, 24, 40, 1 << 20
	lsn, _ := pglogrepl.ParseLSN(text)
	if lsn%page == shortHeader || lsn%leastSegment == longHeader {
		lsn -= lsn % page
	}
	return lsn
}

func parseOrder(text string) pglogrepl.LSN {
	n, _ := strconv.ParseUint(text, 16, 64) // none is zero
	return pglogrepl.LSN(n)
}
