// Package metrics serves a task's progress to Prometheus, and its health to a scheduler.
package metrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/caisson-dts/caisson/host/internal/progress"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/watch"
)

// Serve listens where the task says, until stop is called.
func Serve(ctx context.Context, s *session.Session) (stop func(), err error) {
	cfg, registry := s.Task.Metrics, prometheus.NewRegistry()
	for _, c := range []prometheus.Collector{
		collector{s.Progress, &s.Loader.Board.Tally}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	} {
		if err := prometheus.WrapRegistererWith(cfg.Labels, registry).Register(c); err != nil {
			return nil, fmt.Errorf("[metrics] labels: %w", err)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Address)
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w; set another [metrics] http_port or http_host", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		phase := s.Progress.View().Phase
		if phase == progress.Reconnecting {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintln(w, phase)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	s.Log.Info("serving http://" + listener.Addr().String() + "/metrics and /healthz")
	return func() { _ = server.Close() }, nil
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("caisson_"+name, help, labels, nil)
}

var (
	phase        = describe("phase", "1 for what the task is busy with.", "phase")
	rowsRead     = describe("rows_read_total", "Rows and changes read, on either side.")
	bytesRead    = describe("read_bytes_total", "Their size.")
	rowsWritten  = describe("rows_written_total", "Rows and changes written to the target.")
	bytesWritten = describe("written_bytes_total", "Their size.")
	applied      = describe("changes_applied_total", "Changes that have been applied.")
	lag          = describe("lag_seconds", "How far the target was behind the source when that was last measured.")
	findings     = describe("open_findings", "Differences that the check of changes has open.")
	tableRows    = describe("table_rows", "Rows of a table read in this copy or check.", "table")
	tableSize    = describe("table_expected_rows", "The estimate of all its rows.", "table")
)

type collector struct {
	meter *progress.Meter
	tally *watch.Tally
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{phase, rowsRead, bytesRead, rowsWritten, bytesWritten, applied, lag, findings, tableRows, tableSize} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	v := c.meter.View()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for desc, value := range map[*prometheus.Desc]int64{
		rowsRead: c.tally.RowsRead.Load(), bytesRead: c.tally.BytesRead.Load(), rowsWritten: c.tally.RowsWritten.Load(), bytesWritten: c.tally.BytesWritten.Load(), applied: v.Applied,
	} {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value))
	}
	for _, p := range progress.Phases {
		gauge(phase, map[bool]float64{true: 1}[p == v.Phase], string(p))
	}
	if gauge(findings, float64(c.meter.Findings.Load())); v.Phase == progress.Following || v.Phase == progress.Reconnecting {
		gauge(lag, v.Lag.Seconds())
	}
	// Names with dots in them can print alike.
	tables := map[string]progress.Count{}
	for _, t := range v.Tables {
		tables[t.Name] = progress.Count{Rows: tables[t.Name].Rows + t.Rows, Expected: tables[t.Name].Expected + t.Expected}
	}
	for name, t := range tables {
		gauge(tableRows, float64(t.Rows), name)
		gauge(tableSize, float64(t.Expected), name)
	}
}
