//go:build interop

package apps

import "testing"

func runPHP(t *testing.T, script string, want map[string]string) {
	require(t, "phpredis", "php", "--ri", "redis")
	onBoth(t, func(t *testing.T, s server) {
		cmd := command(t, "php", "-d", "display_errors=stdout", "testdata/phpredis/"+script, s.port)
		expectFacts(t, output(t, cmd), want)
	})
}

func TestPHPSessions(t *testing.T) {
	runPHP(t, "sessions.php", map[string]string{
		"locked":    "true",
		"intruded":  "false",
		"unlocked":  "true",
		"visits":    "200",
		"binary":    "true",
		"expires":   "true",
		"renamed":   `{"old":0,"visits":200}`,
		"remaining": "[]",
	})
}

func TestPHPLeaderboard(t *testing.T) {
	runPHP(t, "leaderboard.php", map[string]string{
		"players": "500",
		"top":     `{"p499":748.5,"p498":747,"p497":745.5}`,
		"climbed": "[1010.5,0]",
		"around":  `["p251","p250","p249"]`,
		"tied":    `{"ann":3,"p2":3}`,
		"overall": `{"p1":2001.5,"p7":1010.5}`,
		"scanned": "501",
		"raced":   "false",
		"trimmed": "[491,10]",
		"absent":  "[false,false]",
	})
}
