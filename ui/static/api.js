let server;

export function connect(gradioServer) {
  server = gradioServer;
}

async function unwrapped(pending) {
  const reply = await pending.catch(() => null);
  if (!reply)
    throw new Error(
      "The studio's server is not answering. Your edits are kept in this page, and saved when it is back.",
    );
  if (reply.error) throw new Error(reply.error);
  return reply.result;
}

const send = (url, method, body) =>
  unwrapped(fetch(url, { method, body }).then((response) => response.json()));

export const call = (name, values = {}) => unwrapped(server.command({ name, arguments: values }));
export const fetchPicture = (request) => send("/studio/picture", "POST", JSON.stringify(request));
export const upload = (file) =>
  send(`/studio/upload?name=${encodeURIComponent(file.name)}`, "PUT", file);
export const jpegUrl = (text) => `data:image/jpeg;base64,${text}`;

export function bytesOf(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
