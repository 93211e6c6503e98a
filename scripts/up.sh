#!/bin/sh
# `make up`: starts the Compose stack, fetches its admin key, and says what to do next.
set -eu

compose="docker compose -f docker/compose.yaml"

if ! docker compose version >/dev/null 2>&1; then
    echo "This needs Docker with its Compose plugin. \`make demo\` runs without Docker." >&2
    exit 1
fi

$compose up --build --detach --wait
if key=$($compose exec -T ingest cat /keys/admin.key 2>/dev/null); then
    if [ -e admin.key ] && [ "$(cat admin.key)" != "$key" ]; then
        # It may be the only copy of another server's key.
        kept=$(mktemp admin.key.XXXXXX)
        mv admin.key "$kept"
        echo "admin.key held another key. That one is now in $kept."
    fi
    (umask 077 && printf '%s\n' "$key" >admin.key)
fi
http=http://$($compose port gateway 7480)
zmq=tcp://$($compose port ingest 7400)

cat <<TEXT

bestfirst is running, and its key is in admin.key. \`make down\` stops it and keeps the catalog.

In a browser: open $http, and sign in with the token in that file.

With only Docker, for a folder of photos with one subfolder for each object:
  $compose run --rm -v "\$PWD/photos:/photos:ro" cli add /photos
  $compose run --rm -v "\$PWD/query.jpg:/query.jpg:ro" cli search /query.jpg

With bestfirst installed:
  bestfirst add photos --catalog $http --key admin.key
  bestfirst search query.jpg --server $zmq --key admin.key
TEXT
