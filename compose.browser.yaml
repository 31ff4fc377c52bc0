# Lay this over compose.yaml for the image with the browser.
services:
  gateway:
    image: crewgate:browser
    build:
      context: .
      target: browser
    # Chromium's own sandbox needs user namespaces, which Docker's filter forbids.
    # That sandbox is what stands between a web page and the engine's socket.
    security_opt: ["seccomp=unconfined"]
