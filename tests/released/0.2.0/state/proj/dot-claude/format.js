require("./style.js");
