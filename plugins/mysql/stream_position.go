package mysql

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	positionType = "MysqlCdc"
	positionTime = "2006-01-02 15:04:05.000"
)

// position is [sdk.Position.Text]. ape-dts writes all but the last two fields.
type position struct {
	Type    string `json:"type"`
	Replica string `json:"server_id"`
	File    string `json:"binlog_filename"`
	Offset  uint64 `json:"next_event_position"`
	GTIDs   string `json:"gtid_set"`
	Time    string `json:"timestamp"`
	Server  string `json:"server_uuid,omitempty"`
	// Created tells the file from one of the same name in a log that was reset or restored.
	Created uint32 `json:"binlog_created,omitempty"`
}

func parsePosition(text string) (p position, err error) {
	if json.Unmarshal([]byte(text), &p) != nil || p.Type != positionType || p.File == "" && p.GTIDs == "" {
		return p, sdk.Errorf(sdk.CodeConfig, "%.200s is not a position in a MySQL binlog", text)
	}
	return p, nil
}

func (p position) place() binlog.Place {
	return binlog.Place{File: p.File, Offset: max(p.Offset, binlog.FirstOffset)}
}

func (p position) public() sdk.Position {
	p.Type = positionType
	text, _ := json.Marshal(p) // strings and numbers always can be
	return sdk.Position{Text: string(text), Order: orderOf(p.place(), p.Server)}
}

// orderOf ends in a mark of the server, as places on two servers do not compare.
func orderOf(at binlog.Place, server string) string {
	return fmt.Sprintf("%010d.%016d@%08x", at.Number(), at.Offset, crc32.ChecksumIEEE([]byte(server)))
}

func sameLog(order, other string) bool {
	_, mark, _ := strings.Cut(order, "@")
	return strings.HasSuffix(other, "@"+mark)
}

// logPoint is a place that is quick to compare.
type logPoint struct{ file, offset uint64 }

func (p logPoint) before(q logPoint) bool {
	return p.file < q.file || p.file == q.file && p.offset < q.offset
}

// pointOf is zero for an empty order, and for one of another server.
func pointOf(order, server string) (p logPoint) {
	if sameLog(order, orderOf(binlog.Place{}, server)) {
		file, offset, _ := strings.Cut(order[:strings.IndexByte(order, '@')], ".")
		p.file, _ = strconv.ParseUint(file, 10, 64)
		p.offset, _ = strconv.ParseUint(offset, 10, 64)
	}
	return p
}

func formatMicros(micros int64) string { return time.UnixMicro(micros).UTC().Format(positionTime) }

// logHead is the end of the log, and the settings that decide what gets into it.
type logHead struct {
	position
	micros         int64
	format, images string
	only, ignored  string
}

// readHead reads the clock first, so that whatever was committed by then is before the head.
func (s *session) readHead() (logHead, error) {
	settings, err := s.queryRow("SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED), @@global.binlog_format, @@global.binlog_row_image, " +
		s.dialect("@@server_uuid, @@gtid_mode", "CONCAT('mariadb-', @@global.server_id), NULL"))
	if err != nil {
		return logHead{}, err
	}
	old := s.mariaDB || strings.HasPrefix(s.variables["version"], "8.0.")
	var row record
	if !old {
		row, err = s.queryRow("SHOW BINARY LOG STATUS")
	}
	if old || errorNumber(err) == errSyntax {
		row, err = s.queryRow("SHOW MASTER STATUS")
	}
	if err != nil {
		return logHead{}, s.needsGrant(err, "REPLICATION CLIENT ON *.*")
	}
	if row.null(0) {
		return logHead{}, sdk.Errorf(sdk.CodeUnsupported, "the source keeps no binlog; restart it with log_bin and binlog_format=ROW")
	}
	head := logHead{micros: settings.number(0), format: settings.text(1), images: settings.text(2), only: row.text(2), ignored: row.text(3)}
	head.position = position{File: row.text(0), Offset: uint64(row.number(1)), Server: settings.text(3), Time: formatMicros(head.micros)}
	if settings.text(4) == "ON" {
		head.GTIDs = strings.ReplaceAll(row.text(4), "\n", "")
	}
	return head, nil
}
