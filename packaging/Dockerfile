# The image that `orogen gitlab pipeline` expects. Build it in the folder of an unpacked release.
FROM alpine:3.22

# git and ssh fetch modules.
RUN apk add --no-cache ca-certificates git openssh-client

COPY orogen /usr/local/bin/orogen
COPY LICENSE-APACHE LICENSE-MIT THIRD-PARTY /usr/local/share/doc/orogen/

ENTRYPOINT ["orogen"]
