"""Serves the HTTP endpoint in argv[1] over self-signed TLS, until stdin closes."""

import http.client
import http.server
import ssl
import subprocess
import sys
import threading
import urllib.parse

upstream = urllib.parse.urlsplit(sys.argv[1])


class Proxy(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        connection = http.client.HTTPConnection(upstream.netloc)
        body = self.rfile.read(int(self.headers["content-length"]))
        connection.request("POST", self.path, body, dict(self.headers))
        response = connection.getresponse()
        content = response.read()
        self.send_response(response.status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


subprocess.run(
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE "
    "-keyout key.pem -out certificate.pem",
    shell=True,
    check=True,
    capture_output=True,
)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate.pem", "key.pem")
server = http.server.HTTPServer(("127.0.0.1", 0), Proxy)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"https://127.0.0.1:{server.server_port}{upstream.path}", flush=True)
sys.stdin.read()
