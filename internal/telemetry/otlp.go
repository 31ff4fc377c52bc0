package telemetry

import (
	"math"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/protobuf/encoding/protowire"
)

const scope = "crewgate"

// message is protobuf's wire form. The fields' numbers are those of opentelemetry-proto's trace/v1 and common/v1.
type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// text mends its value, as a collector refuses a whole batch for one string that is not UTF-8.
func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func (m message) varint(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) fixed(field protowire.Number, value uint64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), value)
}

func (m message) attributes(field protowire.Number, all []attribute.KeyValue) message {
	for _, a := range all {
		m = m.bytes(field, message{}.text(1, string(a.Key)).bytes(2, encodeValue(a.Value)))
	}
	return m
}

func encodeValue(v attribute.Value) (m message) {
	switch v.Type() {
	case attribute.BOOL:
		return m.varint(2, protowire.EncodeBool(v.AsBool()))
	case attribute.INT64:
		return m.varint(3, uint64(v.AsInt64())) //nolint:gosec // That is protobuf's form of an int64.
	case attribute.FLOAT64:
		return m.fixed(4, math.Float64bits(v.AsFloat64()))
	case attribute.STRINGSLICE:
		for _, item := range v.AsStringSlice() {
			m = m.bytes(1, message{}.text(1, item))
		}
		return message{}.bytes(5, m)
	default:
		return m.text(1, v.String())
	}
}

// encodeSpans returns an ExportTraceServiceRequest. The spans are all of one provider.
func encodeSpans(spans []sdk.ReadOnlySpan) []byte {
	if len(spans) == 0 {
		return nil
	}
	scoped := message{}.bytes(1, message{}.text(1, scope))
	for _, span := range spans {
		scoped = scoped.bytes(2, encodeSpan(span))
	}
	resource := message{}.attributes(1, spans[0].Resource().Attributes())
	return message{}.bytes(1, message{}.bytes(1, resource).bytes(2, scoped))
}

//nolint:gosec // Kinds and times are not negative.
func encodeSpan(span sdk.ReadOnlySpan) message {
	traceID, id, parent := span.SpanContext().TraceID(), span.SpanContext().SpanID(), span.Parent().SpanID()
	m := message{}.bytes(1, traceID[:]).bytes(2, id[:])
	if parent.IsValid() {
		m = m.bytes(4, parent[:])
	}
	m = m.text(5, span.Name()).varint(6, uint64(span.SpanKind())).
		fixed(7, uint64(span.StartTime().UnixNano())).fixed(8, uint64(span.EndTime().UnixNano())).attributes(9, span.Attributes())
	if status := span.Status(); status.Code == codes.Error {
		const statusError = 2
		m = m.bytes(15, message{}.text(2, status.Description).varint(3, statusError))
	}
	return m
}
