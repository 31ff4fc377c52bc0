package provider

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/agents/internal/model"
)

const maxListBytes = 4 << 20

// Listing is what a server's list of models says of one.
type Listing struct{ Given, Missing bool }

// List asks for the server's models. A server that has no such route, or keeps
// it from this key, is no error. An error is a *model.Error.
func (c *Client) List(ctx context.Context, m Model) (Listing, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.endpoint.listURL, nil)
	if err != nil {
		return Listing{}, m.explain(unreachable(m, err))
	}
	req.Header = m.endpoint.header.Clone()
	req.Header.Set("Accept", "application/json")
	req.Host = req.Header.Get("Host")
	resp, err := c.http.Do(req)
	if err != nil {
		return Listing{}, m.explain(unreachable(m, err))
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return Listing{Given: true, Missing: m.missingFrom(resp.Body)}, nil
	}
	// A restricted key gets 403 here, and may still call its models.
	refused := refusal(resp)
	if refused.Kind == model.Unauthorized && resp.StatusCode != http.StatusForbidden || resp.StatusCode/100 == 3 || resp.StatusCode > http.StatusNotImplemented {
		return Listing{}, m.explain(refused)
	}
	return Listing{}, nil
}

// missingFrom goes only by servers that list every name they take. Others have aliases, or take any.
func (m Model) missingFrom(body io.Reader) bool {
	type entry struct {
		ID string `json:"id"`
	}
	var list struct {
		Data []entry `json:"data"`
	}
	if m.server.id != "ollama" && m.server.id != "vllm" || json.NewDecoder(io.LimitReader(body, maxListBytes)).Decode(&list) != nil {
		return false
	}
	return !slices.ContainsFunc(list.Data, func(e entry) bool {
		return strings.EqualFold(e.ID, m.Origin.Model) || strings.EqualFold(e.ID, m.Origin.Model+":latest")
	})
}
