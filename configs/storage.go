package configs

import (
	"path/filepath"
	"strings"
)

// Storage governs the database.
type Storage struct {
	// URL is that of a PostgreSQL database, which several replicas may share. It is empty for SQLite.
	URL string `json:"url" config:"secret,strict,needed"`
	// RetentionDays is how long unused sessions and old transcripts stay. The default is 365, and zero keeps all.
	RetentionDays int `json:"retentionDays" max:"36500" config:"strict,needed"`
}

// OwnFolder holds what no other replica may share. Without replicas it is the state folder.
func (c *Config) OwnFolder() string {
	if c.Replica == "" {
		return c.Home
	}
	return filepath.Join(c.Home, "replicas", c.Replica)
}

func (l *loader) finishStorage() {
	s := &l.config.Storage
	if s.URL = strings.TrimSpace(s.URL); s.URL == "" || strings.EqualFold(s.URL, "sqlite") {
		s.URL = ""
		return
	}
	scheme, rest, _ := strings.Cut(s.URL, "://")
	scheme = strings.ToLower(scheme)
	if scheme != "postgres" && scheme != "postgresql" {
		l.errorf("storage.url", "this must be sqlite, or a URL like postgres://user:password@db.example.com/crewgate")
	}
	s.URL = scheme + "://" + rest
}
