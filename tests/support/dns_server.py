"""A DNS server on loopback, and a domain that signs its mail with a key published there."""

import base64
import socketserver
import threading
from functools import cache

import dkim
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        packet, connection = self.request
        query = dns.message.from_wire(packet)
        response, (question,) = dns.message.make_response(query), query.question
        name, kind = question.name.to_text(omit_final_dot=True), dns.rdatatype.to_text(question.rdtype)
        self.server.asked.append(name)
        if self.server.failing:
            response.set_rcode(dns.rcode.SERVFAIL)
        elif values := self.server.records.get((name, kind)):
            response.answer.append(dns.rrset.from_text(question.name, 60, "IN", kind, *values))
        else:
            response.set_rcode(dns.rcode.NXDOMAIN)
        connection.sendto(response.to_wire(), self.client_address)


@cache
def _key():
    return rsa.generate_private_key(65537, 1024)


class DnsServer(socketserver.UDPServer):
    """`records[name, kind]` is a list of values as a zone file has them. `nameservers` is for `mail.nameservers`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.records, self.asked, self.failing = {}, [], False
        self.nameservers = [f"127.0.0.1:{self.server_address[1]}"]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def sign(self, raw, domain="example.com", headers=None, **options):
        der, pem = serialization.Encoding.DER, serialization.Encoding.PEM
        public = _key().public_key().public_bytes(der, serialization.PublicFormat.SubjectPublicKeyInfo)
        self.records[f"s1._domainkey.{domain}", "TXT"] = [f'"v=DKIM1; k=rsa; " "p={base64.b64encode(public).decode()}"']
        private = _key().private_bytes(
            pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        return dkim.sign(raw, b"s1", domain.encode(), private, include_headers=headers, **options) + raw
