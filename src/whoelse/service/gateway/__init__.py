"""The gateway: a milter that checks what a mail server's own users send."""
