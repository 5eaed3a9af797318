package doctor

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keystore"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
)

// ExamineHandshakes reports a Fast DDS program that this process has failed to authenticate.
func ExamineHandshakes(r *wrapper.ReachReport) []Finding {
	if !cyclone.HasRejectedKey() {
		return nil
	}
	order := quote.Name(strings.Join(keystore.ListInHandshakeOrder(r.Keystore.Value), " "))
	return []Finding{{
		Fault, "failed handshake", "DDS Security", cyclone.RejectedKeyCause,
		cyclone.RejectedKeyFix + "; of two enclaves in this list, the earlier one starts: " + order,
	}}
}
