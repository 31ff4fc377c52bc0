package ws

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/gorilla/websocket"

	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/intake"
	"github.com/crewgate/crewgate/internal/protocol"
)

const maxIDBytes = 512

// unknownID is the id of a response whose request had none that could be read.
const unknownID = "invalid"

var errFrameTooLarge = errors.New("the frame is too large")

// read returns the next frame. One past the limit gets an error response and
// ends the connection, as there is no telling how much more of it will come.
func (c *client) read(limit int) ([]byte, error) {
	_, frame, err := c.socket.conn.NextReader()
	if err != nil {
		return nil, err
	}
	frame = io.LimitReader(frame, int64(limit)+1)
	var data []byte
	if c.introduced.Load() {
		data, err = c.readShare(frame)
	} else {
		data, err = io.ReadAll(frame)
	}
	if len(data) <= limit {
		return data, err
	}
	size := fmt.Sprintf("%d MiB", limit>>20)
	if limit == handshakeBytes {
		size = fmt.Sprintf("%d KiB before connect", limit>>10)
	}
	refusal := invalid("the frame is larger than %s; reconnect and send less", size)
	c.respond(salvageID(data), nil, refusal)
	c.socket.close(websocket.CloseMessageTooBig, refusal.Message)
	return nil, errFrameTooLarge
}

// readShare ends the connection over a frame that its sender has no room for.
func (c *client) readShare(frame io.Reader) ([]byte, error) {
	metered := c.Guard.Meter(c.who, frame)
	defer metered.Close()
	data, err := io.ReadAll(metered)
	if denial, ok := errors.AsType[*access.Denial](err); ok {
		c.respond(salvageID(data), nil, busy(denial.Message))
		c.socket.close(websocket.CloseTryAgainLater, denial.Message)
	}
	return data, err
}

// parseRequest returns a frame with an id to respond to, even when it refuses it.
func parseRequest(data []byte) (protocol.Frame, *protocol.Error) {
	var frame protocol.Frame
	if err := intake.Decode(data, &frame); err != nil {
		return protocol.Frame{ID: salvageID(data)}, invalid("invalid request frame: %v", err)
	}
	if !usableID(frame.ID) {
		return protocol.Frame{ID: unknownID}, invalid("invalid request frame: it needs an id, a string of %d bytes at most", maxIDBytes)
	}
	if frame.Type != protocol.TypeRequest || frame.Method == "" {
		return frame, invalid(`invalid request frame: it needs "type":"req" and a method`)
	}
	return frame, nil
}

func usableID(id string) bool { return id != "" && len(id) <= maxIDBytes }

// salvageID finds the id at the start of a frame that cannot be read as a whole.
// Without it the client could not match the refusal, and would wait for ever.
func salvageID(data []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(data[:min(len(data), handshakeBytes)]))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return unknownID
	}
	for {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return unknownID
		}
		if id := ""; name == "id" && json.Unmarshal(value, &id) == nil && usableID(id) {
			return id
		}
	}
}
