document.title = "The shop";
