package ws

import (
	"context"
	"errors"
	"net/http"

	"github.com/gorilla/websocket"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/markup"
	"github.com/crewgate/crewgate/gateway/internal/signin"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// consoleProgram is the client whose token is half of a pass, not a key.
const consoleProgram = "crewgate-console"

const maxMarkdown = 4 << 20

// usePass finds the key that the console's browser signed in with.
func (c *client) usePass(token string) *protocol.Error {
	c.pass.Token = token
	key, err := c.SignIns.Key(c.life, c.pass)
	if errors.Is(err, signin.ErrSignedOut) {
		c.Guard.Refused(c.claim, signin.RefusalCode, err.Error())
		refusal := invalid("%v", err)
		refusal.Details.Code = signin.RefusalCode
		return refusal
	} else if err != nil {
		return c.protocolError(err)
	}
	c.claim.Key = key
	return nil
}

// dismiss closes the connections of a browser that has signed out, at any replica.
func (s *Server) dismiss(digest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.audiences {
		a.each(func(c *client) {
			if c.pass.Token != "" && c.pass.Digest() == digest {
				c.socket.close(websocket.ClosePolicyViolation, "signed out")
			}
		})
	}
}

func consoleLink(ctx context.Context, c *call, _ struct{}) (any, error) {
	if !c.Config.Current().Gateway.ControlUI.Enabled {
		return nil, invalid("the web console is off; gateway.controlUi.enabled switches it on")
	}
	if c.pass.Token != "" {
		// It would outlive the sign-in that made it.
		return nil, invalid("a link is made with a key; run `crewgate console`")
	}
	if _, known := security.Identify(c.Config.Current(), c.claim.Key); !known {
		return protocol.ConsoleLink{Path: "/"}, nil
	}
	path, err := c.SignIns.NewLink(ctx, c.claim.Key)
	return protocol.ConsoleLink{Path: path, Minutes: int(signin.LinkLife.Minutes())}, err
}

func whoAmI(_ context.Context, c *call, _ struct{}) (any, error) { return c.who, nil }

type markdownParams struct {
	Texts []string `json:"texts"`
}

func parseMarkdown(ctx context.Context, _ *call, p markdownParams) (any, error) {
	trees, size := make([][]markup.Node, len(p.Texts)), 0
	for i := 0; i < len(p.Texts) && ctx.Err() == nil; i++ {
		if size += len(p.Texts[i]); size > maxMarkdown {
			return nil, invalid("texts has more than %d MiB; send them in parts", maxMarkdown>>20)
		}
		trees[i] = markup.Tree(p.Texts[i])
	}
	return struct {
		Trees [][]markup.Node `json:"trees"`
	}{trees}, ctx.Err()
}

type picturesParams struct {
	SessionKey string `json:"sessionKey"`
	Seq        int64  `json:"seq"`
	Index      int    `json:"index"`
}

func chatImage(ctx context.Context, c *call, p picturesParams) (any, error) {
	pictures, err := c.Agents.Pictures(ctx, c.who, agents.SessionRef{Key: p.SessionKey}, p.Seq)
	if err != nil {
		return nil, err
	}
	if p.Index < 0 || p.Index >= len(pictures) {
		return nil, invalid("the message has no such image")
	}
	return struct {
		MimeType string `json:"mimeType"`
		Data     []byte `json:"data"`
	}{http.DetectContentType(pictures[p.Index]), pictures[p.Index]}, nil
}

type canvasParams struct {
	SessionKey string `json:"sessionKey"`
}

func getCanvas(ctx context.Context, c *call, p canvasParams) (any, error) {
	var shown struct {
		Canvas *store.Canvas `json:"canvas"`
	}
	session, err := c.Agents.Session(ctx, c.who, agents.SessionRef{Key: p.SessionKey})
	if err == nil {
		shown.Canvas = new(store.Canvas)
		*shown.Canvas, err = c.DB.Canvas(ctx, session.ID)
	}
	if errors.Is(err, agents.ErrNotFound) || errors.Is(err, store.ErrNotFound) {
		shown.Canvas, err = nil, nil
	}
	return shown, err
}
