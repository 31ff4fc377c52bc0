package compaction

// Foreign returns the message for a summary that another program wrote.
func Foreign(notes string) string {
	const mostTokens = 32_000
	var p Plan
	p.Summarised = mostTokens
	return p.Summary(notes, "")
}
