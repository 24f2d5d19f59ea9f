// In-place updates of the document. Nodes keep their identity, so focus, text selection and
// a click in progress survive an update.

// setKey marks element as the new state of the sibling that had the same key.
function setKey(key, element) {
  element.dataset.key = key;
  return element;
}

// patchChildren makes the children of parent equal to nodes. A node without a key
// corresponds to the child at its index.
function patchChildren(parent, nodes) {
  const getKey = (node, index) => `${node.nodeName} ${node.dataset?.key ?? `#${index}`}`;
  const oldNodes = new Map([...parent.childNodes].map((node, index) => [getKey(node, index), node]));
  const children = nodes.map((node, index) => {
    const key = getKey(node, index), oldNode = oldNodes.get(key);
    oldNodes.delete(key);
    return oldNode ? patchNode(oldNode, node) : node;
  });
  oldNodes.forEach(node => node.remove());
  let cursor = parent.firstChild;
  for (const child of children) {
    // A moved node loses focus and selection, so its siblings move instead.
    if (child === cursor || child.parentNode === parent && isInUse(child)) cursor = child.nextSibling;
    else parent.insertBefore(child, cursor);
  }
}

const isInUse = node => node.contains(document.activeElement) || getSelection().containsNode(node, true);

// patchNode makes oldNode equal to node, and returns oldNode.
function patchNode(oldNode, node) {
  if (oldNode.isEqualNode(node)) return oldNode;
  if (node.nodeType === Node.TEXT_NODE) {
    oldNode.data = node.data;
    return oldNode;
  }
  for (const name of oldNode.getAttributeNames()) if (!node.hasAttribute(name)) oldNode.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (name === "style") oldNode.style.cssText = value; // the Content-Security-Policy forbids setting the attribute
    else oldNode.setAttribute(name, value);
  }
  patchChildren(oldNode, [...node.childNodes]);
  return oldNode;
}
