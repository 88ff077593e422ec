// An id with a # arrives cut short, so ask again with all of it.
if (location.hash) location.replace(location.href.replaceAll("#", "%23"));
