package faults

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

var le = binary.LittleEndian

// A stranger is the least of an RTPS writer. It announces itself and writes to the first participant
// of one host, and needs no answer. Its samples can be any bytes.
type stranger struct {
	socket  *net.UDPConn
	to      *net.UDPAddr
	prefix  []byte
	writers byte
	written map[entityID]uint32
}

type entityID [4]byte

var (
	participantEntity = entityID{0, 0, 1, 0xc1}
	participantWriter = entityID{0, 1, 0, 0xc2}
	publicationWriter = entityID{0, 0, 3, 0xc2}
)

func words(values ...uint32) (b []byte) {
	for _, v := range values {
		b = le.AppendUint32(b, v)
	}
	return b
}

func padded(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }

func counted(b string) []byte { return append(words(uint32(len(b))), b...) }

// element is a submessage or a parameter, which are laid out alike.
func element(id uint16, parts ...[]byte) []byte {
	body := padded(slices.Concat(parts...))
	return append(le.AppendUint16(le.AppendUint16(nil, id), uint16(len(body))), body...)
}

func parameters(list ...[]byte) []byte {
	return slices.Concat([]byte{0, 3, 0, 0}, slices.Concat(list...), element(1))
}

func (s *stranger) transmit(submessages ...[]byte) {
	now := time.Now()
	stamp := element(0x0109, words(uint32(now.Unix()), uint32(now.Nanosecond())*4))
	packet := slices.Concat([]byte("RTPS\x02\x01\x00\x00"), s.prefix, stamp, slices.Concat(submessages...))
	_, _ = s.socket.WriteToUDP(packet, s.to) // what matters is what the other end makes of it
	time.Sleep(200 * time.Microsecond)       // nothing is sent twice, so its buffer must not fill
}

// heartbeat says that the writer's next sample is all that it has.
func (s *stranger) heartbeat(writer entityID) []byte {
	next := s.written[writer] + 1
	return element(0x0307, make([]byte, 4), writer[:], words(0, next, 0, next-1, next))
}

func (s *stranger) write(writer entityID, sample []byte) {
	data := element(0x0515, []byte{0, 0, 16, 0}, make([]byte, 4), writer[:], words(0, s.written[writer]+1), sample)
	if writer == participantWriter {
		s.transmit(data)
		return
	}
	s.transmit(s.heartbeat(writer), data)
	s.written[writer]++
}

// writeFirstPart starts a sample that claims the given size, and never goes on.
func (s *stranger) writeFirstPart(writer entityID, claim uint32) {
	const part = 1024
	s.transmit(s.heartbeat(writer), element(0x0116, []byte{0, 0, 28, 0}, make([]byte, 4), writer[:],
		words(0, s.written[writer]+1, 1, part<<16|1, claim), []byte{0, 1, 0, 0}, make([]byte, part-4)))
	s.written[writer]++
}

func (s *stranger) announce(own netip.Addr, userData string) {
	const udp4, announcers, lease = 1, 0x15, 100
	locator := append(words(udp4, uint32(s.socket.LocalAddr().(*net.UDPAddr).Port), 0, 0, 0), own.AsSlice()...)
	s.write(participantWriter, parameters(
		element(0x50, s.prefix, participantEntity[:]), element(0x58, words(announcers)), element(0x02, words(lease, 0)),
		element(0x31, locator), element(0x32, locator), element(0x2c, counted(userData))))
}

// newWriter announces a reliable one.
func (s *stranger) newWriter(topic, typeName string, keyed bool) entityID {
	s.writers++
	id := entityID{0, 0, s.writers, 3}
	if keyed {
		id[3] = 2
	}
	s.write(publicationWriter, parameters(
		element(0x5a, s.prefix, id[:]), element(0x05, counted(topic+"\x00")), element(0x07, counted(typeName+"\x00")),
		element(0x1a, words(2, 0, 0)), element(0x1d, words(1))))
	return id
}

// theirPrefix waits a moment for an answer, and returns its sender's GUID prefix or nil.
func (s *stranger) theirPrefix() ([]byte, error) {
	packet := make([]byte, 1<<16)
	if err := s.socket.SetReadDeadline(time.Now().Add(time.Second)); err != nil {
		return nil, err
	}
	if _, err := s.socket.Read(packet); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return packet[8:20], nil
}

// runStranger takes its own address, its target's, a native topic of notes, and "foreign" if it is
// not to pass for ddsbus. For each line of input it writes good or bad samples or an advert, and then
// one good note.
func runStranger(args []string) error {
	domain, err := strconv.Atoi(os.Getenv("DDSBUS_DOMAIN"))
	if err != nil {
		return err
	}
	s := &stranger{
		to:     &net.UDPAddr{IP: net.ParseIP(args[1]), Port: 7410 + 250*domain},
		prefix: []byte("\x00\x00" + rand.Text()[:10]), written: map[entityID]uint32{},
	}
	own := netip.MustParseAddr(args[0])
	if s.socket, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(own, 0))); err != nil {
		return err
	}
	userData := "ddsbus=1;" // so that the legacy wire listens too
	if slices.Contains(args[3:], "foreign") {
		userData = "vendor=other;"
	}
	s.announce(own, userData)
	theirs, err := s.theirPrefix()
	if err != nil {
		return err
	}
	writers := strangerWriters{
		notes:    s.newWriter(args[2], "Note", false),
		requests: s.newWriter(args[2]+"Request", "Note", false),
		inbox:    s.newWriter(fmt.Sprintf("ddsbus/inbox/p%x", theirs), "ddsbus::Packet", false),
		adverts:  s.newWriter("ddsbus/adverts", "ddsbus::Advert", true),
	}
	seq := uint32(0)
	for line := range testenv.Input() {
		if line == "bad" {
			s.writeBadSamples(writers)
		} else if advert, ok := strings.CutPrefix(line, "advert "); ok {
			s.write(writers.adverts, slices.Concat(cdrHeader, words(1), counted(advert)))
		}
		seq++
		s.write(writers.notes, noteSample("stranger", seq, 0))
		fmt.Println("written")
	}
	return nil
}

type strangerWriters struct{ notes, requests, inbox, adverts entityID }

var cdrHeader = []byte{0, 1, 0, 0}

// noteSample encodes a note whose sender's name has eight letters.
func noteSample(from string, seq uint32, size int) []byte {
	return slices.Concat(cdrHeader, padded(counted(from+"\x00")), words(seq, 0), counted(string(bodyOf(size))))
}
