// Command caisson moves and verifies databases.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/supervisor"
	"github.com/caisson-dts/caisson/sdk"
)

// app is what the commands share.
type app struct {
	host host.Host
	// result is that of the task, for the exit code.
	result host.Result
}

func main() {
	a := &app{host: host.Host{Plugins: bundled(), Stdout: os.Stdout, Supervised: true}}
	a.host.ServeWorker()
	a.serveKitWorker()
	ctx, stop := supervisor.Interruptible(context.Background())
	command, err := a.rootCommand().ExecuteContextC(ctx)
	stop()
	if _, ours := errors.AsType[*sdk.Error](err); err != nil && !ours {
		err = sdk.Errorf(sdk.CodeConfig, "%s; see %s --help", hideURLs(err.Error(), os.Args[1:]), command.CommandPath())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "caisson:", logging.OneLine(err.Error()))
	}
	os.Exit(host.ExitCode(a.result, err))
}

// hideURLs keeps passwords out of errors of usage, which quote the argument at fault.
func hideURLs(message string, args []string) string {
	for _, arg := range args {
		if _, rest, isURL := strings.Cut(arg, "://"); isURL {
			quoted := strconv.Quote(rest)
			message = strings.NewReplacer("://"+rest, "://...", "://"+quoted[1:len(quoted)-1], "://...").Replace(message)
		}
	}
	return message
}

// runs wraps a command's work, so that main can tell its errors from those of usage.
func (a *app) runs(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := work(command.Context(), args); err != nil {
			return sdk.AsError(err)
		}
		return nil
	}
}

// announceMode is called before plugins run.
func (a *app) announceMode() {
	if !hasModules && !a.host.InProcess && a.host.Policy == nil {
		fmt.Fprintln(os.Stderr, "caisson: this build has no WASM plugins, so they run in-process, with no sandbox; `task build` makes one that has")
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
