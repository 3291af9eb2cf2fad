package config

import "strings"

const noClientAddress = "a separate address for clients is not supported; use cluster-announce-hostname with cluster-preferred-endpoint-type hostname"

// unsupported lists the values that promise behaviour the server lacks. Taking
// one silently could cost a user data or security, so it is refused. A row
// applies when its setting differs from the harmless value beside it.
var unsupported = []struct{ harmless, reason string }{
	{"loadmodule=", "modules are not supported"},
	{"sentinel=", "Sentinel mode is not supported"},
	{"unixsocketgroup=", "the socket's group cannot be set; use a folder with the setgid bit"},
	{"lua-enable-deprecated-api=no", "getfenv, setfenv and newproxy are not supported"},
	{"cluster-announce-client-ipv4=", noClientAddress},
	{"cluster-announce-client-ipv6=", noClientAddress},
	{"cluster-announce-client-port=0", noClientAddress},
	{"cluster-announce-client-tls-port=0", noClientAddress},
	{"rdma-port=0", "RDMA is not supported"},
	{"syslog-enabled=no", "syslog is not supported; use logfile"},
}

// checkSupported refuses a draft that changes a setting so that its row applies.
func (d *draft) checkSupported() *failure {
	for _, row := range unsupported {
		name, harmless, _ := strings.Cut(row.harmless, "=")
		s := d.config.cell(name)
		if culprit := d.find(s); culprit != nil && d.value(s).text != harmless {
			return &failure{culprit, refusal(row.reason)}
		}
	}
	return nil
}
