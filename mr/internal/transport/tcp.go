package transport

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	minKeyBytes     = 32
	maxKeyBytes     = 64 << 10
	keyCreationHint = "make one with: (umask 077; head -c 32 /dev/urandom | base64 > mr.key)"

	// deadPeerTimeout is how long a host may leave probes or data unacknowledged.
	deadPeerTimeout = 30 * time.Second
)

var (
	errKeyMismatch = fmt.Errorf("%w: the server has another key; give both sides the same -key file", ErrDenied)
	errNotTLS      = fmt.Errorf("%w: the server does not use TLS; check the port", ErrDenied)
)

var keepAlive = net.KeepAliveConfig{Enable: true, Idle: deadPeerTimeout / 3, Interval: deadPeerTimeout / 6, Count: 4}

func listenTCP(addr string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // it lacks the socket options that detect a dead peer
	l, err := config.Listen(context.Background(), "tcp", addr)
	return l, stripAddress(err)
}

// A sharedKeyAuthenticator authenticates by TLS. Both sides derive the same two key pairs
// from the secret, one for servers and one for clients, and each accepts exactly
// the other role's public key. Certificates are only what TLS carries keys in.
type sharedKeyAuthenticator struct {
	serverConfig, clientConfig *tls.Config
}

func loadKey(path string) (*sharedKeyAuthenticator, error) {
	secret, err := readSecret(path)
	if err != nil {
		return nil, err
	}
	seeds, err := hkdf.Key(sha256.New, []byte(secret), nil, "mapreduce transport 1", 2*ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	server, client := ed25519.NewKeyFromSeed(seeds[:ed25519.SeedSize]), ed25519.NewKeyFromSeed(seeds[ed25519.SeedSize:])
	var k sharedKeyAuthenticator
	if k.serverConfig, err = newTLSConfig(server, client); err != nil {
		return nil, err
	}
	if k.clientConfig, err = newTLSConfig(client, server); err != nil {
		return nil, err
	}
	return &k, nil
}

// readSecret returns the content of a key file. UTF-8 text is trimmed of white space,
// which copying may change; binary content is unchanged.
func readSecret(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the key: %w; %s", err, keyCreationHint)
	case !info.Mode().IsRegular() || info.Size() > maxKeyBytes:
		return "", fmt.Errorf("key %s is not a small regular file; %s", path, keyCreationHint)
	case info.Mode().Perm()&0o077 != 0:
		return "", fmt.Errorf("key %s is open to other users: run chmod 600 on it, or better, %s", path, keyCreationHint)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading the key: %w", err)
	}
	secret := string(content)
	if utf8.ValidString(secret) {
		secret = strings.Trim(secret, " \t\r\n")
	}
	if len(secret) < minKeyBytes {
		return "", fmt.Errorf("key %s is too short: it has %d bytes and needs %d; %s", path, len(secret), minKeyBytes, keyCreationHint)
	}
	return secret, nil
}

func newTLSConfig(own, peer ed25519.PrivateKey) (*tls.Config, error) {
	var blank x509.Certificate
	cert, err := x509.CreateCertificate(rand.Reader, &blank, &blank, own.Public(), own)
	if err != nil {
		return nil, err
	}
	expected := peer.Public().(ed25519.PublicKey)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: own}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		// VerifyConnection replaces the verification of the certificate chain. TLS still makes the
		// peer prove that it has the certificate's private key.
		InsecureSkipVerify: true,
		VerifyConnection: func(s tls.ConnectionState) error {
			if !expected.Equal(s.PeerCertificates[0].PublicKey) {
				return errKeyMismatch
			}
			return nil
		},
	}, nil
}

func (k *sharedKeyAuthenticator) server(raw net.Conn) (net.Conn, error) {
	return performHandshake(tls.Server(raw, k.serverConfig))
}

func (k *sharedKeyAuthenticator) client(raw net.Conn) (net.Conn, error) {
	conn, err := performHandshake(tls.Client(raw, k.clientConfig))
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		err = errNotTLS
	}
	return conn, err
}

func performHandshake(conn *tls.Conn) (net.Conn, error) {
	// Keep-alive detects a dead peer on an idle connection, and limitRetransmission on one
	// with unacknowledged data.
	tcp := conn.NetConn().(*net.TCPConn)
	if err := errors.Join(tcp.SetKeepAliveConfig(keepAlive), controlDescriptor(tcp, limitRetransmission)); err != nil {
		return nil, err
	}
	return conn, conn.Handshake()
}
