//! The built-in link texts that do not say where a link leads.
//!
//! The lists are model-labelled: a language model wrote them, and no native speaker has reviewed
//! them. They cover the ten commonest languages of the web, and the ten with the most speakers.

use crate::cms::words::stem::has_language;

/// Comma-separated texts that are vague on any page, since a page's locale is often unset.
const VAGUE_TEXTS: [&str; 17] = [
    // English
    "here,click here,click,see here,this,this page,this link,link,more,read more,learn more,\
     more info,find out more",
    // Arabic
    "هنا,من هنا,اضغط هنا,انقر هنا,المزيد,اقرأ المزيد,اعرف المزيد,رابط,الرابط,هذا الرابط,\
     هذه الصفحة",
    // Bengali
    "এখানে,এখানে ক্লিক করুন,আরও,আরও পড়ুন,আরও জানুন,লিঙ্ক,এই লিঙ্ক",
    // Chinese, simplified and traditional
    "这里,這裡,此处,此處,点击这里,點擊這裡,点击此处,点此,按此,按這裡,更多,了解更多,瞭解更多,\
     阅读更多,閱讀更多,查看更多,详情,詳情,链接,連結,此链接,这个链接",
    // Dutch
    "hier,klik hier,lees meer,lees verder,meer lezen,meer informatie,deze pagina,deze link",
    // French
    "cliquez ici,cliquer ici,voir ici,en savoir plus,lire la suite,lire plus,voir plus,\
     plus d'infos,ce lien,cette page",
    // German
    "hier,hier klicken,klicken sie hier,klick hier,siehe hier,mehr,mehr erfahren,mehr lesen,\
     mehr dazu,mehr infos,weiterlesen,diese seite,dieser link,diesen link,diesem link",
    // Hindi
    "यहाँ,यहां,यहाँ क्लिक करें,यहां क्लिक करें,और पढ़ें,और जानें,अधिक जानें,लिंक,यह लिंक",
    // Indonesian
    "di sini,disini,klik di sini,klik disini,selengkapnya,baca selengkapnya,tautan,tautan ini,\
     halaman ini",
    // Italian
    "clicca qui,leggi di più,leggi tutto,scopri di più,per saperne di più,questo link,\
     questa pagina",
    // Japanese
    "ここ,こちら,こちらから,ここをクリック,こちらをクリック,詳細,詳細はこちら,詳しくはこちら,\
     もっと見る,続きを読む,リンク,このリンク,このページ",
    // Polish
    "tutaj,kliknij tutaj,więcej,czytaj więcej,czytaj dalej,dowiedz się więcej,ten link,ta strona",
    // Portuguese
    "aqui,clique aqui,veja aqui,leia mais,saiba mais,ver mais,mais informações,este link,\
     esta página",
    // Russian
    "здесь,тут,сюда,нажмите здесь,подробнее,читать далее,узнать больше,ссылка,по ссылке,\
     эта страница",
    // Spanish
    "aquí,clic aquí,haz clic aquí,haga clic aquí,pulsa aquí,más,leer más,ver más,saber más,\
     más información,este enlace,esta página",
    // Thai
    "ที่นี่,ตรงนี้,คลิก,คลิกที่นี่,เพิ่มเติม,อ่านต่อ,อ่านเพิ่มเติม,ดูเพิ่มเติม,ลิงก์,ลิงก์นี้,หน้านี้",
    // Urdu
    "یہاں,یہاں کلک کریں,مزید,مزید پڑھیں,مزید جانیں,لنک",
];

/// Language subtags, each with a text that is vague in that language but is a name or another word
/// in others: "Meer" is German for "sea".
const LANGUAGE_SPECIFIC_TEXTS: [(&str, &str); 8] = [
    ("es", "enlace"),
    ("fr", "ici"),
    ("fr", "lien"),
    ("fr", "plus"),
    ("it", "qui"),
    ("nl", "meer"),
    ("pl", "tu"),
    ("pt", "mais"),
];

pub(super) fn list_vague_texts() -> impl Iterator<Item = &'static str> {
    VAGUE_TEXTS.iter().flat_map(|texts| texts.split(','))
}

/// Whether `normalized_text` is one of the texts that are vague only in the language of `locale`.
pub(super) fn is_vague_in_locale(normalized_text: &str, locale: Option<&str>) -> bool {
    let mut entries = LANGUAGE_SPECIFIC_TEXTS.iter();
    entries.any(|(subtag, text)| *text == normalized_text && has_language(locale, subtag))
}
