package configs

// Storage governs the database.
type Storage struct {
	// RetentionDays is how long unused sessions and old transcripts stay. The default is 365, and zero keeps all.
	RetentionDays int `json:"retentionDays" max:"36500" config:"strict,needed"`
}
