package plugin

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/caisson-dts/caisson/host/internal/task"
)

// Runs tells people how the plugin runs.
func (p *Plugin) Runs() string {
	switch {
	case p.digest != "":
		return fmt.Sprintf("wasm, %s with the SHA-256 %s", p.loader.Sections[p.Name].Path, p.digest)
	case p.module != nil:
		return "wasm"
	case p.Name == "lua":
		return "built-in"
	}
	return "in-process, with no sandbox"
}

// Granted tells people what [Plugin.Bind] gives it of an endpoint, which may be zero.
func (p *Plugin) Granted(e task.Endpoint) string {
	switch wants := p.Info.Wants; {
	case wants.Network && e.Host != "":
		return fmt.Sprintf("connections to %s (ssl_mode %s), and that URL's credentials", net.JoinHostPort(e.Host, strconv.Itoa(cmp.Or(e.Port, wants.DefaultPort))), e.TLS)
	case wants.File && e.Path != "":
		return "the file " + e.Path
	}
	return "nothing"
}
