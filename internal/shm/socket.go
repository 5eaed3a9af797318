package shm

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// SendOffer passes the files of an offer to a receiver, and waits until its Mapping runs.
func SendOffer(conn *net.UnixConn, offer Offer) error {
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(offer.Segment.Fd()), int(offer.Table.Fd())), nil); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

// ReceiveMapping returns a mapping of the files that SendOffer passes, as NewMapping does.
func ReceiveMapping(conn *net.UnixConn, attachmentID uint32) (*Mapping, error) {
	const fileCount, descriptorSize = 2, 4
	control := make([]byte, unix.CmsgSpace(fileCount*descriptorSize))
	_, controlSize, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	messages, _ := unix.ParseSocketControlMessage(control[:controlSize]) // the count of files is checked
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		for _, fd := range fds {
			file := os.NewFile(uintptr(fd), "memfd")
			defer file.Close()
			files = append(files, file)
		}
	}
	if len(files) != fileCount {
		return nil, errors.New("the files of a segment did not arrive; this process may be at its limit of open files")
	}
	return NewMapping(Offer{AttachmentID: attachmentID, Segment: files[0], Table: files[1]}, conn)
}
