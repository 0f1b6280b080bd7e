"""XML to the JSON form that ONVIF defines for it."""

from typing import Any
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException, sax

from floortrack.tracker.faults import Fault, Refused
from floortrack.tracker.io.wire import limits


def load_xml(payload: bytes) -> dict[str, Any]:
    """Attributes get `@`, text is `#text`, and a repeated element is a list. Prefixes are dropped.

    A document type is refused, since its entities could fill the memory or read a file.
    """
    if payload.count(b"<") > limits.MAX_XML_TAGS or payload.count(b"=") > limits.MAX_XML_TAGS:
        detail = f"the message has over {limits.MAX_XML_TAGS} tags or attributes"
        raise Refused(Fault.TOO_LARGE, detail)
    builder = _Builder()
    try:
        sax.parseString(payload, builder, forbid_dtd=True)
    except DefusedXmlException:
        raise Refused(Fault.BAD_XML, "XML with a document type is not read") from None
    except SAXParseException as error:
        place = f"line {error.getLineNumber()}, character {(error.getColumnNumber() or 0) + 1}"
        raise Refused(Fault.BAD_XML, f"not XML at its {place}: {error.getMessage()}") from None
    except (LookupError, ValueError):
        raise Refused(Fault.BAD_XML, "the XML states an encoding that cannot be read") from None
    return builder.document


class _Builder(ContentHandler):
    def __init__(self) -> None:
        self.document: dict[str, Any] = {}
        self._open = [self.document]
        self._text: list[str] = []

    def startElement(self, name: str, attrs: Any) -> None:
        if len(self._open) > limits.MAX_XML_DEPTH:
            raise Refused(Fault.TOO_LARGE, f"the XML is over {limits.MAX_XML_DEPTH} levels deep")
        self._open.append({"@" + key: value for key, value in attrs.items()})
        self._text.clear()

    def characters(self, content: str) -> None:
        self._text.append(content)

    def endElement(self, name: str) -> None:
        node: Any = self._open.pop()
        if self._text and (text := "".join(self._text).strip()):
            node = node | {"#text": text} if node else text
        self._text.clear()
        parent, name = self._open[-1], name.rpartition(":")[2]
        if name not in parent:
            parent[name] = node
        elif isinstance(parent[name], list):
            parent[name].append(node)
        else:
            parent[name] = [parent[name], node]
