var _l=Object.defineProperty;var El=Object.getOwnPropertyDescriptor;var to=n=>{throw TypeError(n)};var h=(n,t,e,r)=>{for(var s=r>1?void 0:r?El(t,e):t,o=n.length-1,a;o>=0;o--)(a=n[o])&&(s=(r?a(t,e,s):a(s))||s);return r&&s&&_l(t,e,s),s};var ai=(n,t,e)=>t.has(n)||to("Cannot "+e);var v=(n,t,e)=>(ai(n,t,"read from private field"),e?e.call(n):t.get(n)),k=(n,t,e)=>t.has(n)?to("Cannot add the same private member more than once"):t instanceof WeakSet?t.add(n):t.set(n,e),ce=(n,t,e,r)=>(ai(n,t,"write to private field"),r?r.call(n,e):t.set(n,e),e),x=(n,t,e)=>(ai(n,t,"access private method"),e);var no=(n,t,e,r)=>({set _(s){ce(n,t,s,e)},get _(){return v(n,t,r)}});var wr=globalThis,kr=wr.ShadowRoot&&(wr.ShadyCSS===void 0||wr.ShadyCSS.nativeShadow)&&"adoptedStyleSheets"in Document.prototype&&"replace"in CSSStyleSheet.prototype,li=Symbol(),ro=new WeakMap,jn=class{constructor(t,e,r){if(this._$cssResult$=!0,r!==li)throw Error("CSSResult is not constructable. Use `unsafeCSS` or `css` instead.");this.cssText=t,this.t=e}get styleSheet(){let t=this.o,e=this.t;if(kr&&t===void 0){let r=e!==void 0&&e.length===1;r&&(t=ro.get(e)),t===void 0&&((this.o=t=new CSSStyleSheet).replaceSync(this.cssText),r&&ro.set(e,t))}return t}toString(){return this.cssText}},so=n=>new jn(typeof n=="string"?n:n+"",void 0,li),E=(n,...t)=>{let e=n.length===1?n[0]:t.reduce((r,s,o)=>r+(a=>{if(a._$cssResult$===!0)return a.cssText;if(typeof a=="number")return a;throw Error("Value passed to 'css' function must be a 'css' function result: "+a+". Use 'unsafeCSS' to pass non-literal values, but take care to ensure page security.")})(s)+n[o+1],n[0]);return new jn(e,n,li)},io=(n,t)=>{if(kr)n.adoptedStyleSheets=t.map(e=>e instanceof CSSStyleSheet?e:e.styleSheet);else for(let e of t){let r=document.createElement("style"),s=wr.litNonce;s!==void 0&&r.setAttribute("nonce",s),r.textContent=e.cssText,n.appendChild(r)}},di=kr?n=>n:n=>n instanceof CSSStyleSheet?(t=>{let e="";for(let r of t.cssRules)e+=r.cssText;return so(e)})(n):n;var{is:Tl,defineProperty:Cl,getOwnPropertyDescriptor:Rl,getOwnPropertyNames:Pl,getOwnPropertySymbols:Dl,getPrototypeOf:Ll}=Object,xr=globalThis,oo=xr.trustedTypes,Nl=oo?oo.emptyScript:"",Ol=xr.reactiveElementPolyfillSupport,qn=(n,t)=>n,Hn={toAttribute(n,t){switch(t){case Boolean:n=n?Nl:null;break;case Object:case Array:n=n==null?n:JSON.stringify(n)}return n},fromAttribute(n,t){let e=n;switch(t){case Boolean:e=n!==null;break;case Number:e=n===null?null:Number(n);break;case Object:case Array:try{e=JSON.parse(n)}catch{e=null}}return e}},Jt=(n,t)=>!Tl(n,t),ao={attribute:!0,type:String,converter:Hn,reflect:!1,useDefault:!1,hasChanged:Jt};Symbol.metadata??=Symbol("metadata"),xr.litPropertyMetadata??=new WeakMap;var tt=class extends HTMLElement{static addInitializer(t){this._$Ei(),(this.l??=[]).push(t)}static get observedAttributes(){return this.finalize(),this._$Eh&&[...this._$Eh.keys()]}static createProperty(t,e=ao){if(e.state&&(e.attribute=!1),this._$Ei(),this.prototype.hasOwnProperty(t)&&((e=Object.create(e)).wrapped=!0),this.elementProperties.set(t,e),!e.noAccessor){let r=Symbol(),s=this.getPropertyDescriptor(t,r,e);s!==void 0&&Cl(this.prototype,t,s)}}static getPropertyDescriptor(t,e,r){let{get:s,set:o}=Rl(this.prototype,t)??{get(){return this[e]},set(a){this[e]=a}};return{get:s,set(a){let d=s?.call(this);o?.call(this,a),this.requestUpdate(t,d,r)},configurable:!0,enumerable:!0}}static getPropertyOptions(t){return this.elementProperties.get(t)??ao}static _$Ei(){if(this.hasOwnProperty(qn("elementProperties")))return;let t=Ll(this);t.finalize(),t.l!==void 0&&(this.l=[...t.l]),this.elementProperties=new Map(t.elementProperties)}static finalize(){if(this.hasOwnProperty(qn("finalized")))return;if(this.finalized=!0,this._$Ei(),this.hasOwnProperty(qn("properties"))){let e=this.properties,r=[...Pl(e),...Dl(e)];for(let s of r)this.createProperty(s,e[s])}let t=this[Symbol.metadata];if(t!==null){let e=litPropertyMetadata.get(t);if(e!==void 0)for(let[r,s]of e)this.elementProperties.set(r,s)}this._$Eh=new Map;for(let[e,r]of this.elementProperties){let s=this._$Eu(e,r);s!==void 0&&this._$Eh.set(s,e)}this.elementStyles=this.finalizeStyles(this.styles)}static finalizeStyles(t){let e=[];if(Array.isArray(t)){let r=new Set(t.flat(1/0).reverse());for(let s of r)e.unshift(di(s))}else t!==void 0&&e.push(di(t));return e}static _$Eu(t,e){let r=e.attribute;return r===!1?void 0:typeof r=="string"?r:typeof t=="string"?t.toLowerCase():void 0}constructor(){super(),this._$Ep=void 0,this.isUpdatePending=!1,this.hasUpdated=!1,this._$Em=null,this._$Ev()}_$Ev(){this._$ES=new Promise(t=>this.enableUpdating=t),this._$AL=new Map,this._$E_(),this.requestUpdate(),this.constructor.l?.forEach(t=>t(this))}addController(t){(this._$EO??=new Set).add(t),this.renderRoot!==void 0&&this.isConnected&&t.hostConnected?.()}removeController(t){this._$EO?.delete(t)}_$E_(){let t=new Map,e=this.constructor.elementProperties;for(let r of e.keys())this.hasOwnProperty(r)&&(t.set(r,this[r]),delete this[r]);t.size>0&&(this._$Ep=t)}createRenderRoot(){let t=this.shadowRoot??this.attachShadow(this.constructor.shadowRootOptions);return io(t,this.constructor.elementStyles),t}connectedCallback(){this.renderRoot??=this.createRenderRoot(),this.enableUpdating(!0),this._$EO?.forEach(t=>t.hostConnected?.())}enableUpdating(t){}disconnectedCallback(){this._$EO?.forEach(t=>t.hostDisconnected?.())}attributeChangedCallback(t,e,r){this._$AK(t,r)}_$ET(t,e){let r=this.constructor.elementProperties.get(t),s=this.constructor._$Eu(t,r);if(s!==void 0&&r.reflect===!0){let o=(r.converter?.toAttribute!==void 0?r.converter:Hn).toAttribute(e,r.type);this._$Em=t,o==null?this.removeAttribute(s):this.setAttribute(s,o),this._$Em=null}}_$AK(t,e){let r=this.constructor,s=r._$Eh.get(t);if(s!==void 0&&this._$Em!==s){let o=r.getPropertyOptions(s),a=typeof o.converter=="function"?{fromAttribute:o.converter}:o.converter?.fromAttribute!==void 0?o.converter:Hn;this._$Em=s;let d=a.fromAttribute(e,o.type);this[s]=d??this._$Ej?.get(s)??d,this._$Em=null}}requestUpdate(t,e,r,s=!1,o){if(t!==void 0){let a=this.constructor;if(s===!1&&(o=this[t]),r??=a.getPropertyOptions(t),!((r.hasChanged??Jt)(o,e)||r.useDefault&&r.reflect&&o===this._$Ej?.get(t)&&!this.hasAttribute(a._$Eu(t,r))))return;this.C(t,e,r)}this.isUpdatePending===!1&&(this._$ES=this._$EP())}C(t,e,{useDefault:r,reflect:s,wrapped:o},a){r&&!(this._$Ej??=new Map).has(t)&&(this._$Ej.set(t,a??e??this[t]),o!==!0||a!==void 0)||(this._$AL.has(t)||(this.hasUpdated||r||(e=void 0),this._$AL.set(t,e)),s===!0&&this._$Em!==t&&(this._$Eq??=new Set).add(t))}async _$EP(){this.isUpdatePending=!0;try{await this._$ES}catch(e){Promise.reject(e)}let t=this.scheduleUpdate();return t!=null&&await t,!this.isUpdatePending}scheduleUpdate(){return this.performUpdate()}performUpdate(){if(!this.isUpdatePending)return;if(!this.hasUpdated){if(this.renderRoot??=this.createRenderRoot(),this._$Ep){for(let[s,o]of this._$Ep)this[s]=o;this._$Ep=void 0}let r=this.constructor.elementProperties;if(r.size>0)for(let[s,o]of r){let{wrapped:a}=o,d=this[s];a!==!0||this._$AL.has(s)||d===void 0||this.C(s,void 0,o,d)}}let t=!1,e=this._$AL;try{t=this.shouldUpdate(e),t?(this.willUpdate(e),this._$EO?.forEach(r=>r.hostUpdate?.()),this.update(e)):this._$EM()}catch(r){throw t=!1,this._$EM(),r}t&&this._$AE(e)}willUpdate(t){}_$AE(t){this._$EO?.forEach(e=>e.hostUpdated?.()),this.hasUpdated||(this.hasUpdated=!0,this.firstUpdated(t)),this.updated(t)}_$EM(){this._$AL=new Map,this.isUpdatePending=!1}get updateComplete(){return this.getUpdateComplete()}getUpdateComplete(){return this._$ES}shouldUpdate(t){return!0}update(t){this._$Eq&&=this._$Eq.forEach(e=>this._$ET(e,this[e])),this._$EM()}updated(t){}firstUpdated(t){}};tt.elementStyles=[],tt.shadowRootOptions={mode:"open"},tt[qn("elementProperties")]=new Map,tt[qn("finalized")]=new Map,Ol?.({ReactiveElement:tt}),(xr.reactiveElementVersions??=[]).push("2.1.2");var mi=globalThis,lo=n=>n,Ar=mi.trustedTypes,co=Ar?Ar.createPolicy("lit-html",{createHTML:n=>n}):void 0,pi="$lit$",nt=`lit$${Math.random().toFixed(9).slice(2)}$`,ui="?"+nt,Il=`<${ui}>`,Ct=document,zn=()=>Ct.createComment(""),Vn=n=>n===null||typeof n!="object"&&typeof n!="function",hi=Array.isArray,go=n=>hi(n)||typeof n?.[Symbol.iterator]=="function",ci=`[ 	
\f\r]`,Wn=/<(?:(!--|\/[^a-zA-Z])|(\/?[a-zA-Z][^>\s]*)|(\/?$))/g,mo=/-->/g,po=/>/g,Et=RegExp(`>|${ci}(?:([^\\s"'>=/]+)(${ci}*=${ci}*(?:[^ 	
\f\r"'\`<>=]|("|')|))|$)`,"g"),uo=/'/g,ho=/"/g,yo=/^(?:script|style|textarea|title)$/i,fi=n=>(t,...e)=>({_$litType$:n,strings:t,values:e}),l=fi(1),kc=fi(2),xc=fi(3),le=Symbol.for("lit-noChange"),m=Symbol.for("lit-nothing"),fo=new WeakMap,Tt=Ct.createTreeWalker(Ct,129);function vo(n,t){if(!hi(n)||!n.hasOwnProperty("raw"))throw Error("invalid template strings array");return co!==void 0?co.createHTML(t):t}var bo=(n,t)=>{let e=n.length-1,r=[],s,o=t===2?"<svg>":t===3?"<math>":"",a=Wn;for(let d=0;d<e;d++){let c=n[d],u,y,p=-1,$=0;for(;$<c.length&&(a.lastIndex=$,y=a.exec(c),y!==null);)$=a.lastIndex,a===Wn?y[1]==="!--"?a=mo:y[1]!==void 0?a=po:y[2]!==void 0?(yo.test(y[2])&&(s=RegExp("</"+y[2],"g")),a=Et):y[3]!==void 0&&(a=Et):a===Et?y[0]===">"?(a=s??Wn,p=-1):y[1]===void 0?p=-2:(p=a.lastIndex-y[2].length,u=y[1],a=y[3]===void 0?Et:y[3]==='"'?ho:uo):a===ho||a===uo?a=Et:a===mo||a===po?a=Wn:(a=Et,s=void 0);let b=a===Et&&n[d+1].startsWith("/>")?" ":"";o+=a===Wn?c+Il:p>=0?(r.push(u),c.slice(0,p)+pi+c.slice(p)+nt+b):c+nt+(p===-2?d:b)}return[vo(n,o+(n[e]||"<?>")+(t===2?"</svg>":t===3?"</math>":"")),r]},Gn=class n{constructor({strings:t,_$litType$:e},r){let s;this.parts=[];let o=0,a=0,d=t.length-1,c=this.parts,[u,y]=bo(t,e);if(this.el=n.createElement(u,r),Tt.currentNode=this.el.content,e===2||e===3){let p=this.el.content.firstChild;p.replaceWith(...p.childNodes)}for(;(s=Tt.nextNode())!==null&&c.length<d;){if(s.nodeType===1){if(s.hasAttributes())for(let p of s.getAttributeNames())if(p.endsWith(pi)){let $=y[a++],b=s.getAttribute(p).split(nt),T=/([.?@])?(.*)/.exec($);c.push({type:1,index:o,name:T[2],strings:b,ctor:T[1]==="."?_r:T[1]==="?"?Er:T[1]==="@"?Tr:Pt}),s.removeAttribute(p)}else p.startsWith(nt)&&(c.push({type:6,index:o}),s.removeAttribute(p));if(yo.test(s.tagName)){let p=s.textContent.split(nt),$=p.length-1;if($>0){s.textContent=Ar?Ar.emptyScript:"";for(let b=0;b<$;b++)s.append(p[b],zn()),Tt.nextNode(),c.push({type:2,index:++o});s.append(p[$],zn())}}}else if(s.nodeType===8)if(s.data===ui)c.push({type:2,index:o});else{let p=-1;for(;(p=s.data.indexOf(nt,p+1))!==-1;)c.push({type:7,index:o}),p+=nt.length-1}o++}}static createElement(t,e){let r=Ct.createElement("template");return r.innerHTML=t,r}};function Rt(n,t,e=n,r){if(t===le)return t;let s=r!==void 0?e._$Co?.[r]:e._$Cl,o=Vn(t)?void 0:t._$litDirective$;return s?.constructor!==o&&(s?._$AO?.(!1),o===void 0?s=void 0:(s=new o(n),s._$AT(n,e,r)),r!==void 0?(e._$Co??=[])[r]=s:e._$Cl=s),s!==void 0&&(t=Rt(n,s._$AS(n,t.values),s,r)),t}var Sr=class{constructor(t,e){this._$AV=[],this._$AN=void 0,this._$AD=t,this._$AM=e}get parentNode(){return this._$AM.parentNode}get _$AU(){return this._$AM._$AU}u(t){let{el:{content:e},parts:r}=this._$AD,s=(t?.creationScope??Ct).importNode(e,!0);Tt.currentNode=s;let o=Tt.nextNode(),a=0,d=0,c=r[0];for(;c!==void 0;){if(a===c.index){let u;c.type===2?u=new Yt(o,o.nextSibling,this,t):c.type===1?u=new c.ctor(o,c.name,c.strings,this,t):c.type===6&&(u=new Cr(o,this,t)),this._$AV.push(u),c=r[++d]}a!==c?.index&&(o=Tt.nextNode(),a++)}return Tt.currentNode=Ct,s}p(t){let e=0;for(let r of this._$AV)r!==void 0&&(r.strings!==void 0?(r._$AI(t,r,e),e+=r.strings.length-2):r._$AI(t[e])),e++}},Yt=class n{get _$AU(){return this._$AM?._$AU??this._$Cv}constructor(t,e,r,s){this.type=2,this._$AH=m,this._$AN=void 0,this._$AA=t,this._$AB=e,this._$AM=r,this.options=s,this._$Cv=s?.isConnected??!0}get parentNode(){let t=this._$AA.parentNode,e=this._$AM;return e!==void 0&&t?.nodeType===11&&(t=e.parentNode),t}get startNode(){return this._$AA}get endNode(){return this._$AB}_$AI(t,e=this){t=Rt(this,t,e),Vn(t)?t===m||t==null||t===""?(this._$AH!==m&&this._$AR(),this._$AH=m):t!==this._$AH&&t!==le&&this._(t):t._$litType$!==void 0?this.$(t):t.nodeType!==void 0?this.T(t):go(t)?this.k(t):this._(t)}O(t){return this._$AA.parentNode.insertBefore(t,this._$AB)}T(t){this._$AH!==t&&(this._$AR(),this._$AH=this.O(t))}_(t){this._$AH!==m&&Vn(this._$AH)?this._$AA.nextSibling.data=t:this.T(Ct.createTextNode(t)),this._$AH=t}$(t){let{values:e,_$litType$:r}=t,s=typeof r=="number"?this._$AC(t):(r.el===void 0&&(r.el=Gn.createElement(vo(r.h,r.h[0]),this.options)),r);if(this._$AH?._$AD===s)this._$AH.p(e);else{let o=new Sr(s,this),a=o.u(this.options);o.p(e),this.T(a),this._$AH=o}}_$AC(t){let e=fo.get(t.strings);return e===void 0&&fo.set(t.strings,e=new Gn(t)),e}k(t){hi(this._$AH)||(this._$AH=[],this._$AR());let e=this._$AH,r,s=0;for(let o of t)s===e.length?e.push(r=new n(this.O(zn()),this.O(zn()),this,this.options)):r=e[s],r._$AI(o),s++;s<e.length&&(this._$AR(r&&r._$AB.nextSibling,s),e.length=s)}_$AR(t=this._$AA.nextSibling,e){for(this._$AP?.(!1,!0,e);t!==this._$AB;){let r=lo(t).nextSibling;lo(t).remove(),t=r}}setConnected(t){this._$AM===void 0&&(this._$Cv=t,this._$AP?.(t))}},Pt=class{get tagName(){return this.element.tagName}get _$AU(){return this._$AM._$AU}constructor(t,e,r,s,o){this.type=1,this._$AH=m,this._$AN=void 0,this.element=t,this.name=e,this._$AM=s,this.options=o,r.length>2||r[0]!==""||r[1]!==""?(this._$AH=Array(r.length-1).fill(new String),this.strings=r):this._$AH=m}_$AI(t,e=this,r,s){let o=this.strings,a=!1;if(o===void 0)t=Rt(this,t,e,0),a=!Vn(t)||t!==this._$AH&&t!==le,a&&(this._$AH=t);else{let d=t,c,u;for(t=o[0],c=0;c<o.length-1;c++)u=Rt(this,d[r+c],e,c),u===le&&(u=this._$AH[c]),a||=!Vn(u)||u!==this._$AH[c],u===m?t=m:t!==m&&(t+=(u??"")+o[c+1]),this._$AH[c]=u}a&&!s&&this.j(t)}j(t){t===m?this.element.removeAttribute(this.name):this.element.setAttribute(this.name,t??"")}},_r=class extends Pt{constructor(){super(...arguments),this.type=3}j(t){this.element[this.name]=t===m?void 0:t}},Er=class extends Pt{constructor(){super(...arguments),this.type=4}j(t){this.element.toggleAttribute(this.name,!!t&&t!==m)}},Tr=class extends Pt{constructor(t,e,r,s,o){super(t,e,r,s,o),this.type=5}_$AI(t,e=this){if((t=Rt(this,t,e,0)??m)===le)return;let r=this._$AH,s=t===m&&r!==m||t.capture!==r.capture||t.once!==r.once||t.passive!==r.passive,o=t!==m&&(r===m||s);s&&this.element.removeEventListener(this.name,this,r),o&&this.element.addEventListener(this.name,this,t),this._$AH=t}handleEvent(t){typeof this._$AH=="function"?this._$AH.call(this.options?.host??this.element,t):this._$AH.handleEvent(t)}},Cr=class{constructor(t,e,r){this.element=t,this.type=6,this._$AN=void 0,this._$AM=e,this.options=r}get _$AU(){return this._$AM._$AU}_$AI(t){Rt(this,t)}},$o={M:pi,P:nt,A:ui,C:1,L:bo,R:Sr,D:go,V:Rt,I:Yt,H:Pt,N:Er,U:Tr,B:_r,F:Cr},Ml=mi.litHtmlPolyfillSupport;Ml?.(Gn,Yt),(mi.litHtmlVersions??=[]).push("3.3.3");var wo=(n,t,e)=>{let r=e?.renderBefore??t,s=r._$litPart$;if(s===void 0){let o=e?.renderBefore??null;r._$litPart$=s=new Yt(t.insertBefore(zn(),o),o,void 0,e??{})}return s._$AI(n),s};var gi=globalThis,He=class extends tt{constructor(){super(...arguments),this.renderOptions={host:this},this._$Do=void 0}createRenderRoot(){let t=super.createRenderRoot();return this.renderOptions.renderBefore??=t.firstChild,t}update(t){let e=this.render();this.hasUpdated||(this.renderOptions.isConnected=this.isConnected),super.update(t),this._$Do=wo(e,this.renderRoot,this.renderOptions)}connectedCallback(){super.connectedCallback(),this._$Do?.setConnected(!0)}disconnectedCallback(){super.disconnectedCallback(),this._$Do?.setConnected(!1)}render(){return le}};He._$litElement$=!0,He.finalized=!0,gi.litElementHydrateSupport?.({LitElement:He});var Ul=gi.litElementPolyfillSupport;Ul?.({LitElement:He});(gi.litElementVersions??=[]).push("4.2.2");var S=n=>(t,e)=>{e!==void 0?e.addInitializer(()=>{customElements.define(n,t)}):customElements.define(n,t)};var Fl={attribute:!0,type:String,converter:Hn,reflect:!1,hasChanged:Jt},Bl=(n=Fl,t,e)=>{let{kind:r,metadata:s}=e,o=globalThis.litPropertyMetadata.get(s);if(o===void 0&&globalThis.litPropertyMetadata.set(s,o=new Map),r==="setter"&&((n=Object.create(n)).wrapped=!0),o.set(e.name,n),r==="accessor"){let{name:a}=e;return{set(d){let c=t.get.call(this);t.set.call(this,d),this.requestUpdate(a,c,n,!0,d)},init(d){return d!==void 0&&this.C(a,void 0,n,d),d}}}if(r==="setter"){let{name:a}=e;return function(d){let c=this[a];t.call(this,d),this.requestUpdate(a,c,n,!0,d)}}throw Error("Unsupported decorator location: "+r)};function _(n){return(t,e)=>typeof e=="object"?Bl(n,t,e):((r,s,o)=>{let a=s.hasOwnProperty(o);return s.constructor.createProperty(o,r),a?Object.getOwnPropertyDescriptor(s,o):void 0})(n,t,e)}function D(n){return _({...n,state:!0,attribute:!1})}var Re={ATTRIBUTE:1,CHILD:2,PROPERTY:3,BOOLEAN_ATTRIBUTE:4,EVENT:5,ELEMENT:6},Pe=n=>(...t)=>({_$litDirective$:n,values:t}),Ae=class{constructor(t){}get _$AU(){return this._$AM._$AU}_$AT(t,e,r){this._$Ct=t,this._$AM=e,this._$Ci=r}_$AS(t,e){return this.update(t,e)}update(t,e){return this.render(...e)}};var{I:jl}=$o,ko=n=>n,Ao=n=>n===null||typeof n!="object"&&typeof n!="function";var Pr=n=>n.strings===void 0,xo=()=>document.createComment(""),Kt=(n,t,e)=>{let r=n._$AA.parentNode,s=t===void 0?n._$AB:t._$AA;if(e===void 0){let o=r.insertBefore(xo(),s),a=r.insertBefore(xo(),s);e=new jl(o,a,n,n.options)}else{let o=e._$AB.nextSibling,a=e._$AM,d=a!==n;if(d){let c;e._$AQ?.(n),e._$AM=n,e._$AP!==void 0&&(c=n._$AU)!==a._$AU&&e._$AP(c)}if(o!==s||d){let c=e._$AA;for(;c!==o;){let u=ko(c).nextSibling;ko(r).insertBefore(c,s),c=u}}}return e},ct=(n,t,e=n)=>(n._$AI(t,e),n),ql={},Xt=(n,t=ql)=>n._$AH=t,So=n=>n._$AH,Dr=n=>{n._$AR(),n._$AA.remove()};var Fe=Pe(class extends Ae{constructor(){super(...arguments),this.key=m}render(n,t){return this.key=n,t}update(n,[t,e]){return t!==this.key&&(Xt(n),this.key=t),e}});var Hl=/\{[^{}]+\}/g,Wl=()=>typeof process=="object"&&Number.parseInt(process?.versions?.node?.substring(0,2))>=18&&process.versions.undici;function zl(){return Math.random().toString(36).slice(2,11)}function Co(n){let{baseUrl:t="",Request:e=globalThis.Request,fetch:r=globalThis.fetch,querySerializer:s,bodySerializer:o,pathSerializer:a,headers:d,requestInitExt:c=void 0,...u}={...n};c=Wl()?c:void 0,t=To(t);let y=[];async function p($,b){let{baseUrl:T,fetch:R=r,Request:C=e,headers:U,params:ie={},parseAs:pe="json",querySerializer:ue,bodySerializer:Ne=o??Gl,pathSerializer:Me,body:Ue,middleware:St=[],...J}=b||{},he=t;T&&(he=To(T)??t);let g=typeof s=="function"?s:_o(s);ue&&(g=typeof ue=="function"?ue:_o({...typeof s=="object"?s:{},...ue}));let w=Me||a||Vl,O=Ue===void 0?void 0:Ne(Ue,Eo(d,U,ie.header)),se=Eo(O===void 0||O instanceof FormData?{}:{"Content-Type":"application/json"},d,U,ie.header),j=[...y,...St],Ze={redirect:"follow",...u,...J,body:O,headers:se},dt,et,qe=new C(Jl($,{baseUrl:he,params:ie,querySerializer:g,pathSerializer:w}),Ze),re;for(let ke in J)ke in qe||(qe[ke]=J[ke]);if(j.length){dt=zl(),et=Object.freeze({baseUrl:he,fetch:R,parseAs:pe,querySerializer:g,bodySerializer:Ne,pathSerializer:w});for(let ke of j)if(ke&&typeof ke=="object"&&typeof ke.onRequest=="function"){let fe=await ke.onRequest({request:qe,schemaPath:$,params:ie,options:et,id:dt});if(fe)if(fe instanceof C)qe=fe;else if(fe instanceof Response){re=fe;break}else throw new Error("onRequest: must return new Request() or Response() when modifying the request")}}if(!re){try{re=await R(qe,c)}catch(ke){let fe=ke;if(j.length)for(let _t=j.length-1;_t>=0;_t--){let $r=j[_t];if($r&&typeof $r=="object"&&typeof $r.onError=="function"){let Bn=await $r.onError({request:qe,error:fe,schemaPath:$,params:ie,options:et,id:dt});if(Bn){if(Bn instanceof Response){fe=void 0,re=Bn;break}if(Bn instanceof Error){fe=Bn;continue}throw new Error("onError: must return new Response() or instance of Error")}}}if(fe)throw fe}if(j.length)for(let ke=j.length-1;ke>=0;ke--){let fe=j[ke];if(fe&&typeof fe=="object"&&typeof fe.onResponse=="function"){let _t=await fe.onResponse({request:qe,response:re,schemaPath:$,params:ie,options:et,id:dt});if(_t){if(!(_t instanceof Response))throw new Error("onResponse: must return new Response() when modifying the response");re=_t}}}}let eo=re.headers.get("Content-Length");if(re.status===204||qe.method==="HEAD"||eo==="0"&&!re.headers.get("Transfer-Encoding")?.includes("chunked"))return re.ok?{data:void 0,response:re}:{error:void 0,response:re};if(re.ok)return{data:await(async()=>{if(pe==="stream")return re.body;if(pe==="json"&&!eo){let fe=await re.text();return fe?JSON.parse(fe):void 0}return await re[pe]()})(),response:re};let oi=await re.text();try{oi=JSON.parse(oi)}catch{}return{error:oi,response:re}}return{request($,b,T){return p(b,{...T,method:$.toUpperCase()})},GET($,b){return p($,{...b,method:"GET"})},PUT($,b){return p($,{...b,method:"PUT"})},POST($,b){return p($,{...b,method:"POST"})},DELETE($,b){return p($,{...b,method:"DELETE"})},OPTIONS($,b){return p($,{...b,method:"OPTIONS"})},HEAD($,b){return p($,{...b,method:"HEAD"})},PATCH($,b){return p($,{...b,method:"PATCH"})},TRACE($,b){return p($,{...b,method:"TRACE"})},use(...$){for(let b of $)if(b){if(typeof b!="object"||!("onRequest"in b||"onResponse"in b||"onError"in b))throw new Error("Middleware must be an object with one of `onRequest()`, `onResponse() or `onError()`");y.push(b)}},eject(...$){for(let b of $){let T=y.indexOf(b);T!==-1&&y.splice(T,1)}}}}function Lr(n,t,e){if(t==null)return"";if(typeof t=="object")throw new Error("Deeply-nested arrays/objects aren\u2019t supported. Provide your own `querySerializer()` to handle these.");return`${n}=${e?.allowReserved===!0?t:encodeURIComponent(t)}`}function Ro(n,t,e){if(!t||typeof t!="object")return"";let r=[],s={simple:",",label:".",matrix:";"}[e.style]||"&";if(e.style!=="deepObject"&&e.explode===!1){for(let d in t)r.push(d,e.allowReserved===!0?t[d]:encodeURIComponent(t[d]));let a=r.join(",");switch(e.style){case"form":return`${n}=${a}`;case"label":return`.${a}`;case"matrix":return`;${n}=${a}`;default:return a}}for(let a in t){let d=e.style==="deepObject"?`${n}[${a}]`:a;r.push(Lr(d,t[a],e))}let o=r.join(s);return e.style==="label"||e.style==="matrix"?`${s}${o}`:o}function Po(n,t,e){if(!Array.isArray(t))return"";if(e.explode===!1){let o={form:",",spaceDelimited:"%20",pipeDelimited:"|"}[e.style]||",",a=(e.allowReserved===!0?t:t.map(d=>encodeURIComponent(d))).join(o);switch(e.style){case"simple":return a;case"label":return`.${a}`;case"matrix":return`;${n}=${a}`;default:return`${n}=${a}`}}let r={simple:",",label:".",matrix:";"}[e.style]||"&",s=[];for(let o of t)e.style==="simple"||e.style==="label"?s.push(e.allowReserved===!0?o:encodeURIComponent(o)):s.push(Lr(n,o,e));return e.style==="label"||e.style==="matrix"?`${r}${s.join(r)}`:s.join(r)}function _o(n){return function(e){let r=[];if(e&&typeof e=="object")for(let s in e){let o=e[s];if(o!=null){if(Array.isArray(o)){if(o.length===0)continue;r.push(Po(s,o,{style:"form",explode:!0,...n?.array,allowReserved:n?.allowReserved||!1}));continue}if(typeof o=="object"){r.push(Ro(s,o,{style:"deepObject",explode:!0,...n?.object,allowReserved:n?.allowReserved||!1}));continue}r.push(Lr(s,o,n))}}return r.join("&")}}function Vl(n,t){let e=n;for(let r of n.match(Hl)??[]){let s=r.substring(1,r.length-1),o=!1,a="simple";if(s.endsWith("*")&&(o=!0,s=s.substring(0,s.length-1)),s.startsWith(".")?(a="label",s=s.substring(1)):s.startsWith(";")&&(a="matrix",s=s.substring(1)),!t||t[s]===void 0||t[s]===null)continue;let d=t[s];if(Array.isArray(d)){e=e.replace(r,Po(s,d,{style:a,explode:o}));continue}if(typeof d=="object"){e=e.replace(r,Ro(s,d,{style:a,explode:o}));continue}if(a==="matrix"){e=e.replace(r,`;${Lr(s,d)}`);continue}e=e.replace(r,a==="label"?`.${encodeURIComponent(d)}`:encodeURIComponent(d))}return e}function Gl(n,t){return n instanceof FormData?n:t&&(t.get instanceof Function?t.get("Content-Type")??t.get("content-type"):t["Content-Type"]??t["content-type"])==="application/x-www-form-urlencoded"?new URLSearchParams(n).toString():JSON.stringify(n)}function Jl(n,t){let e=`${t.baseUrl}${n}`;t.params?.path&&(e=t.pathSerializer(e,t.params.path));let r=t.querySerializer(t.params.query??{});return r.startsWith("?")&&(r=r.substring(1)),r&&(e+=`?${r}`),e}function Eo(...n){let t=new Headers;for(let e of n){if(!e||typeof e!="object")continue;let r=e instanceof Headers?e.entries():Object.entries(e);for(let[s,o]of r)if(o===null)t.delete(s);else if(Array.isArray(o))for(let a of o)t.append(s,a);else o!==void 0&&t.set(s,o)}return t}function To(n){return n.endsWith("/")?n.substring(0,n.length-1):n}var Yl=document.getElementById("site-agent-config")?.textContent??"{}",ne={api:new URL(".",import.meta.url).href,headers:{},area:"#/",roles:{},people:{},currency:"USD",strings:{},...JSON.parse(Yl)},We=(n,t)=>Object.hasOwn(n,t)?n[t]:void 0;function i(n,t={}){return(ne.strings[n]??n).replace(/\{(\w+)\}/g,(r,s)=>String(t[s]??r))}var N=(...n)=>ne.area+n.map(encodeURIComponent).join("/");function mt(...n){location.assign(N(...n))}var yi="text/event-stream",Kl=9e4,Y=class n extends Error{constructor(e,r=0,s){super(e);this.status=r;this.field=s}static from(e){return e instanceof n?e:new n(e instanceof Error?e.message:String(e))}get isRetryable(){return this.status===0||this.status>=500}};async function Xl(n){for(let[c,u]of Object.entries(ne.headers))n.headers.set(c,u);let e=n.headers.get("accept")===yi?n.signal:AbortSignal.timeout(Kl),r=await fetch(n,{signal:e}).catch(()=>{throw new Y(i("The server cannot be reached."))}),s=r.redirected&&r.headers.get("content-type")?.includes("html"),o=s?401:r.status;if(r.ok&&!s)return r;if(o===401)throw new Y(i("You are signed out. Sign in, and try again."),o);let a=await r.json().catch(()=>({})),d=a.detail??i("The server answered with status {status}.",{status:o});throw new Y(d,o,a.field)}var Do=Co({baseUrl:ne.api,fetch:Xl});async function F(n){return(await n).data}var vi="site-agent:changed";function Dt(){document.dispatchEvent(new Event(vi))}var X=n=>F(n).finally(Dt);var{GET:q,POST:me,PUT:Jn,DELETE:en}=Do,H=n=>({params:{path:n}}),Qt=n=>({params:{query:n}}),Zt=(n,t)=>({params:{path:n,query:{cursor:t}}}),Lo=n=>({parseAs:"stream",headers:{accept:yi},signal:n}),Q={getSession:()=>F(q("/agent-session")),getSettings:()=>F(q("/agent-settings")),save:(n,t)=>X(Jn("/agent-settings",{body:{revision:n,form:t}})),checkModel:n=>F(me("/agent-settings/check-model",{body:{model:n}})),getUsage:n=>F(q("/agent-usage",Qt({month:n}))),listAuditRows:n=>F(q("/agent-audit",Qt(n))),listSites:n=>F(q("/agent-fleet",Qt({cursor:n}))),listTools:()=>F(q("/agent-tools")),listEventKinds:()=>F(q("/agent-triggers")),listTemplates:()=>F(q("/agent-templates")),listSuggestions:()=>F(q("/agent-suggestions")),listWebhooks:()=>F(q("/agent-webhooks")),addWebhook:n=>F(me("/agent-webhooks",{body:{url:n}})),removeWebhook:n=>X(en("/agent-webhooks/{webhook}",H({webhook:n})))},tn={list:()=>F(q("/agent-connections")),connect:n=>X(me("/agent-connections",{body:n})),refresh:n=>X(me("/agent-connections/{connection}/refresh",H({connection:n}))),setRisk:(n,t,e)=>X(Jn("/agent-connections/{connection}/tools/{tool}",{...H({connection:n,tool:t}),body:{risk:e}})),disconnect:n=>X(en("/agent-connections/{connection}",H({connection:n})))},ye={list:()=>F(q("/agents")),create:n=>X(me("/agents",{body:n})),createSpecialist:(n,t)=>X(me("/agents/{agent}/specialists",{...H({agent:n}),body:t})),save:({id:n,revision:t},e)=>X(Jn("/agents/{agent}",{...H({agent:n}),body:{revision:t,form:e}})),delete:n=>X(en("/agents/{agent}",H({agent:n}))),listRevisions:(n,t)=>F(q("/agents/{agent}/history",Zt({agent:n},t))),listChanges:(n,t,e)=>F(q("/agents/{agent}/changes",{params:{path:{agent:n},query:{before:t,after:e}}})),restore:(n,t)=>X(me("/agents/{agent}/restore",{...H({agent:n}),body:{revision:t}})),export:n=>F(q("/agents/{agent}/export",H({agent:n}))),import:n=>X(me("/agent-imports",{body:n})),listSendTargets:(n,t)=>F(q("/agent-send-targets",Qt({how:n,kind:t}))),send:(n,t,e,r)=>X(me("/agents/{agent}/send",{params:{path:{agent:n},query:{trigger:r}},body:{how:t,items:e}}))},Be={send:(n,t,e)=>F(me("/agents/{agent}/chat",{...H({agent:n}),...Lo(e),body:t})),listThreads:(n,t)=>F(q("/agents/{agent}/threads",Zt({agent:n},t))),getThread:n=>F(q("/agent-threads/{thread}",H({thread:n}))),listRuns:(n,t)=>F(q("/agent-threads/{thread}/runs",Zt({thread:n},t))),listProposals:n=>F(q("/agent-threads/{thread}/proposals",H({thread:n}))),delete:n=>X(en("/agent-threads/{thread}",H({thread:n}))),setChecklistStatus:(n,t,e)=>X(Jn("/agent-threads/{thread}/checklist/{item}",{...H({thread:n,item:String(t)}),body:{status:e}}))},$e={list:(n,t)=>F(q("/agents/{agent}/tasks",Zt({agent:n},t))),get:n=>F(q("/agent-tasks/{task}",H({task:n}))),create:(n,t)=>X(me("/agents/{agent}/tasks",{...H({agent:n}),body:t})),save:({id:n,revision:t},e)=>X(Jn("/agent-tasks/{task}",{...H({task:n}),body:{revision:t,form:e}})),delete:n=>X(en("/agent-tasks/{task}",H({task:n}))),setState:(n,t)=>X(me(`/agent-tasks/{task}/${t}`,H({task:n}))),duplicate:n=>X(me("/agent-tasks/{task}/duplicate",H({task:n}))),start:(n,t)=>X(me(`/agent-tasks/{task}/${t}`,H({task:n}))),listRuns:(n,t)=>F(q("/agent-tasks/{task}/runs",Zt({task:n},t))),previewSchedule:n=>F(me("/agent-schedules/preview",{body:{schedule:n}}))},ve={list:(n,t)=>F(q("/agents/{agent}/runs",Zt({agent:n},t))),get:n=>F(q("/agent-runs/{run}",H({run:n}))),listFindings:(n,t,e)=>F(q("/agent-runs/{run}/findings",{params:{path:{run:n},query:{check:t,cursor:e}}})),getReport:n=>F(q("/agent-runs/{run}/report",H({run:n}))),listProposals:n=>F(q("/agent-runs/{run}/proposals",H({run:n}))),streamEvents:(n,t)=>F(q("/agent-runs/{run}/events",{...H({run:n}),...Lo(t)})),stop:n=>X(me("/agent-runs/{run}/stop",H({run:n}))),undo:n=>X(me("/agent-runs/{run}/undo",H({run:n})))},nn={list:n=>F(q("/agent-dismissals",Qt({cursor:n}))),dismiss:(n,t)=>X(me("/agent-runs/{run}/findings/{finding}/dismiss",H({run:n,finding:String(t)}))),restore:n=>X(en("/agent-dismissals/{dismissal}",H({dismissal:n})))},ze={listPending:n=>F(q("/agent-proposals",Qt({cursor:n}))),get:n=>F(q("/agent-proposals/{proposal}",H({proposal:n}))),canAccept:n=>F(q("/agent-proposals/{proposal}/may-accept",H({proposal:n}))),decide:(n,t)=>X(me(`/agent-proposals/{proposal}/${t}`,H({proposal:n}))),edit:(n,t)=>X(me("/agent-proposals/{proposal}/edit",{...H({proposal:n}),body:{arguments:t}}))};var Z="site",rn=n=>n.status==="queued"&&n.reason?n.held_until:null,be=n=>n.status==="queued"||n.status==="running";var Ve=n=>n??m;var rt=Pe(class extends Ae{constructor(n){if(super(n),n.type!==Re.PROPERTY&&n.type!==Re.ATTRIBUTE&&n.type!==Re.BOOLEAN_ATTRIBUTE)throw Error("The `live` directive is not allowed on child or event bindings");if(!Pr(n))throw Error("`live` bindings can only contain a single expression")}render(n){return n}update(n,[t]){if(t===le||t===m)return t;let e=n.element,r=n.name;if(n.type===Re.PROPERTY){if(t===e[r])return le}else if(n.type===Re.BOOLEAN_ATTRIBUTE){if(!!t===e.hasAttribute(r))return le}else if(n.type===Re.ATTRIBUTE&&e.getAttribute(r)===t+"")return le;return Xt(n),t}});var Ge=n=>n.target,ge=n=>Object.entries(n),bi=(n,t,e)=>l`<label class="field">
    <span>${n}</span>${t}${e?l`<small>${e}</small>`:m}
  </label>`;function ee(n,t,e,r={}){let s=a=>e(Ge(a).value),o=r.rows?l`<textarea
        name=${Ve(r.name)}
        rows=${r.rows}
        ?required=${r.required}
        .value=${t}
        @input=${s}
      ></textarea>`:l`<input
        name=${Ve(r.name)}
        type=${r.type??"text"}
        autocomplete=${r.type==="password"?"new-password":"off"}
        placeholder=${Ve(r.placeholder)}
        min=${Ve(r.min)}
        max=${Ve(r.max)}
        step=${Ve(r.step)}
        ?required=${r.required}
        ?disabled=${r.disabled}
        .value=${t}
        @input=${s}
      />`;return bi(n,o,r.hint)}function Je(n,t,e,r={}){let s=o=>e(o?Number(o):null);return ee(n,String(t??""),s,{type:"number",min:1,...r})}var Ql=(n,t=!1)=>n.trim().split(t?/\s*,\s*/:/[\s,;]+/).filter(Boolean);function Lt(n,t,e,r={}){let s=l`<input
    name=${Ve(r.name)}
    placeholder=${Ve(r.placeholder)}
    ?disabled=${r.disabled}
    .value=${t?.join(", ")??""}
    @change=${o=>e(Ql(Ge(o).value,r.allowsSpaces))}
  />`;return bi(n,s,r.hint)}function z(n,t,e,r,s={}){let o=e.some(([d])=>d===t)?e:[[t,t],...e],a=l`<select
    name=${Ve(s.name)}
    ?disabled=${s.disabled}
    ?required=${s.required}
    @change=${d=>r(Ge(d).value)}
  >
    ${o.map(([d,c])=>l`<option value=${d} .selected=${rt(d===t)}>${c}</option>`)}
  </select>`;return bi(n,a,s.hint)}var Se=(n,t,e,r="check")=>l`<label class=${r}>
    <input
      type="checkbox"
      .checked=${rt(t)}
      @change=${s=>e(Ge(s).checked)}
    />
    <span>${n}</span>
  </label>`,Nr=(n,t,e,r)=>l`<button
    type="button"
    class="switch"
    role="switch"
    aria-label=${n}
    aria-checked=${e}
    @click=${()=>r(!e)}
  >
    <i></i><span aria-hidden="true">${t}</span>
  </button>`,Nt=(n,t)=>l`<fieldset>
    <legend>${n}</legend>
    <div class="row">${t}</div>
  </fieldset>`;function Or(n,t,e,r,s=""){return l`<label class="button ${s}" title=${n}>
    ${t}<input
      class="visually-hidden"
      type="file"
      multiple
      aria-label=${n}
      accept=${e}
      @change=${a=>{r([...Ge(a).files??[]]),Ge(a).value=""}}
    />
  </label>`}var Zl={spark:"M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",check:"M5 12.5l4.5 4.5L19 7.5",close:"M6 6l12 12M18 6L6 18",plus:"M12 5v14M5 12h14",send:"M12 19V5M6 11l6-6 6 6",image:"M4 5h16v14H4zM4 16l5-5 4 4 3-3 4 4M15.5 9h.01",clock:"M12 7v5l3 2M21 12a9 9 0 11-18 0 9 9 0 0118 0",file:"M6 3h8l4 4v14H6zM14 3v4h4",menu:"M4 7h16M4 12h16M4 17h16",back:"M15 6l-6 6 6 6",trash:"M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13"},V=n=>l`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d=${Zl[n]}></path>
  </svg>`,Ot=(n,t,e)=>l`<button
    type="button"
    class="quiet square"
    aria-label=${t}
    title=${t}
    @click=${e}
  >
    ${V(n)}
  </button>`,P=(n,t,e="")=>l`<button type="button" class=${e} @click=${t}>${n}</button>`,B=([n,t])=>l`<span class="pill ${t}">${n}</span>`,I=(n,t,e=m)=>l`<div class="note ${n}" role=${n==="bad"?"alert":"status"}>
    <span>${t}</span>${e}
  </div>`,_e=n=>n.charAt(0).toUpperCase()+n.slice(1);function M(n,t){return n?I("bad",_e(n.message),t&&P(i("Try again"),t)):m}var xe=n=>l`<p class="empty">${n}</p>`,Yn=(n,t)=>l`<a class="back" href=${n}>${V("back")}${t}</a>`,K=(n,t)=>l`<section class="box stack">
    <h3>${n}</h3>
    ${t}
  </section>`,Ee=(n,t="facts")=>l`<dl class=${t}>
    ${n.map(([e,r])=>r?l`<div>
            <dt>${e}</dt>
            <dd>${r}</dd>
          </div>`:m)}
  </dl>`;function Oe(n,t){let e=r=>t.map(([s,o])=>l`<td data-label=${s}><div>${o(r)}</div></td>`);return l`<div class="table">
    <table>
      <thead>
        <tr>
          ${t.map(([r])=>l`<th scope="col">${r}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${n.map(r=>l`<tr>
              ${e(r)}
            </tr>`)}
      </tbody>
    </table>
  </div>`}function sn(n,t,e=""){let r=n?URL.parse(n,location.href):null;return r&&/^https?:$/.test(r.protocol)?l`<a class=${e} href=${r.href}>${t}</a>`:t}var $i=class extends EventTarget{constructor(){super();this.agents=[];this.version=0;let e=()=>{this.#t&&!document.hidden&&this.refresh()};document.addEventListener(vi,e),document.addEventListener("visibilitychange",e),addEventListener("online",e)}#e;#t;get isLoaded(){return this.#e!==void 0}get session(){if(!this.#e)throw this.loadError??new Error("`site.session` was read before the session loaded");return this.#e}get canRun(){let{instance_enabled:e,mode:r,models:s}=this.session;return e&&r!=="off"&&s.length>0}waitUntilLoaded(){return this.#t??this.refresh()}refresh(){return this.#t=this.#n(++this.version)}async#n(e){try{let r=await Promise.all([Q.getSession(),ye.list()]);if(e!==this.version){await this.waitUntilLoaded();return}[this.#e,this.agents]=r,this.loadError=void 0}catch(r){this.loadError=Y.from(r)}this.dispatchEvent(new Event("change"))}findAgent(e){return this.agents.find(r=>r.id===e)}getAgentName(e){return this.findAgent(e)?.form.name??e}getUserName(e){return this.agents.find(({user:s})=>s===e)?.form.name??We(ne.people,e)??e}isAgentEnabled(e){let r=this.findAgent(e);return!!r?.form.enabled&&(!r.parent||this.isAgentEnabled(r.parent))}},f=new $i;var Kn=[i("Partly done"),"warn"],Oo={queued:[i("Queued"),"plain"],running:[i("Running"),"info"],succeeded:[i("Succeeded"),"good"],needs_approval:[i("Needs approval"),"warn"],failed:[i("Failed"),"bad"],stopped_by_budget:[i("Stopped by budget"),"warn"],stopped:[i("Stopped"),"plain"]},Xn={done:[i("Done"),"good"],failed:[i("Failed"),"bad"],refused:[i("Refused"),"bad"],unknown:[i("Outcome unknown"),"warn"],planned:[i("Planned"),"info"],proposed:[i("Proposed"),"info"]},Qn={pending:[i("Waiting"),"warn"],applying:[i("Applying"),"info"],applied:[i("Applied"),"good"],failed:[i("Failed"),"bad"],declined:[i("Declined"),"plain"],expired:[i("Expired"),"plain"],superseded:[i("Replaced"),"plain"],stale:[i("Out of date"),"warn"],cancelled:[i("Cancelled"),"plain"]},Io={pending:[i("Pending"),"warn"],sent:[i("Sent"),"good"],failed:[i("Failed"),"bad"],skipped:[i("Skipped"),"plain"],dry_run:[i("Would be sent"),"info"]};function Ir(n){return rn(n)?[i("Waiting to retry"),"warn"]:n.status==="succeeded"&&n.result.not_done.length>0?Kn:Oo[n.status]}function Mo({status:n,summary:t}){return n==="succeeded"&&/\d steps? not done/.test(t)?Kn:Oo[n]}function Mr(n){return n.status==="done"&&n.effects.some(e=>"not_done"in e)?Kn:Xn[n.status]}var No=(n,t)=>l`<a href=${t}>${n}</a>`;function Zn(){let{instance_enabled:n,models:t}=f.session;return n?t.length?void 0:I("warn",i("No model is connected, so agents cannot run. Ask whoever runs this server to add one.")):I("warn",i("Agents are off on this server. Ask whoever runs it to turn them on."))}function It(n){let{mode:t,may_administer:e,may_manage:r}=f.session,s=(d,c)=>e?I(c,d,No(i("Open site settings"),N("site"))):I(c,`${d} ${i("Ask an admin to change that.")}`),o=f.findAgent(n),a=Zn();if(a)return a;if(t==="off")return s(i("Agents are off for this site."),"warn");if(o&&!f.isAgentEnabled(n)){let d=o.form.enabled?o.parent??n:n,c=i("{agent} is turned off.",{agent:f.getAgentName(d)});return r?I("warn",c,No(i("Open its settings"),N("agents",d,"settings"))):I("warn",`${c} ${i("Ask a manager to turn it on.")}`)}return t!=="read_only"?m:s(i("This site is read-only: agents answer and report, but change nothing."),"info")}var ed={},Ur=Pe(class extends Ae{constructor(){super(...arguments),this.ot=ed}render(n,t){return t()}update(n,[t,e]){if(Array.isArray(t)){if(Array.isArray(this.ot)&&this.ot.length===t.length&&t.every((r,s)=>r===this.ot[s]))return le}else if(this.ot===t)return le;return this.ot=Array.isArray(t)?Array.from(t):t,this.render(t,e)}});var er=class extends Ae{constructor(t){if(super(t),this.it=m,t.type!==Re.CHILD)throw Error(this.constructor.directiveName+"() can only be used in child bindings")}render(t){if(t===m||t==null)return this._t=void 0,this.it=t;if(t===le)return t;if(typeof t!="string")throw Error(this.constructor.directiveName+"() called with a non-string value");if(t===this.it)return this._t;this.it=t;let e=[t];return e.raw=e,this._t={_$litType$:this.constructor.resultType,strings:e,values:[]}}};er.directiveName="unsafeHTML",er.resultType=1;var Uo=Pe(er);var td=n=>n.replace(/<(t[hd]) style="text-align: (\w+)">/g,'<$1 align="$2">').replace(/<h([1-6])>/g,'<p class="heading h$1">').replace(/<\/h[1-6]>/g,"</p>"),Mt=n=>l`<div class="prose">
    ${Ur([n],()=>Uo(td(n)))}
  </div>`,Fo=E`
  .prose {
    line-height: 1.6;
  }
  .prose :is(p, ul, ol, pre, table, blockquote) {
    margin-block: 0.55em;
  }
  div.prose > :first-child:is(*, .heading) {
    margin-block-start: 0;
  }
  .prose > :last-child {
    margin-block-end: 0;
  }
  .prose :is(ul, ol) {
    padding-inline-start: 1.4em;
  }
  .prose .heading {
    font-weight: 650;
    margin-block: 1em 0.3em;
  }
  .prose .h1 {
    font-size: 1.25em;
  }
  .prose .h2 {
    font-size: 1.1em;
  }
  .prose blockquote {
    margin-inline: 0;
    padding-inline-start: 1em;
    border-inline-start: 3px solid var(--_line);
  }
  .prose img {
    max-width: 100%;
  }
  .prose a {
    text-decoration: underline;
  }
  .prose table {
    border-collapse: collapse;
  }
  .prose :is(th, td) {
    border: 1px solid var(--_line);
    padding: 0.25em 0.6em;
  }
`;var Bo=E`
  button,
  input,
  select,
  textarea {
    font: inherit;
    color: inherit;
  }
  button,
  .button {
    position: relative;
    display: inline-flex;
    align-items: center;
    justify-content: center;
    gap: 0.4em;
    min-height: 2.35em;
    padding: 0.3em 0.9em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    background: var(--_surface);
    color: var(--_text);
    font-weight: 550;
    cursor: pointer;
  }
  :is(button, .button):hover {
    background: var(--_sunken);
    text-decoration: none;
  }
  :is(button, .button).primary {
    border-color: transparent;
    background: var(--_accent);
    color: var(--_on-accent);
  }
  :is(button, .button).primary:hover {
    background: color-mix(in srgb, var(--_accent) 88%, var(--_text));
  }
  .quiet {
    border-color: transparent;
    background: none;
  }
  .danger {
    color: var(--_bad);
  }
  .square {
    flex: none;
    width: 2.35em;
    padding: 0;
  }
  .chip {
    border-radius: 1.2em;
    font-weight: 450;
    text-align: start;
  }
  :disabled:not(fieldset) {
    opacity: 0.55;
    cursor: not-allowed;
  }
  [aria-busy="true"] button {
    cursor: progress;
  }
  label:is(.button, .segment):has(:focus-visible) {
    outline: 2px solid var(--_accent);
    outline-offset: 2px;
  }
  .field {
    display: grid;
    gap: 0.3em;
    align-content: start;
  }
  .field > span,
  legend {
    padding: 0;
    font-weight: 550;
  }
  .field > :is(input, select, textarea) {
    width: 100%;
    min-width: 0;
    min-height: 2.5em;
    padding: 0.42em 0.65em;
    border: 1px solid var(--_edge);
    border-radius: var(--_radius);
    background: var(--_surface);
    outline-offset: -1px;
  }
  .field > :is(input, select) {
    height: 2.5em;
  }
  .field > textarea {
    resize: vertical;
  }
  ::placeholder {
    color: var(--_muted);
  }
  fieldset {
    min-width: 0;
    margin: 0;
    padding: 0;
    border: 0;
  }
  legend {
    margin-block-end: 0.4em;
  }
  .check {
    display: flex;
    align-items: start;
    gap: 0.55em;
  }
  .check input {
    flex: none;
    width: 1.15em;
    height: 1.15em;
    margin: 0.18em 0 0;
    accent-color: var(--_accent);
  }
  .segment {
    position: relative;
    display: inline-block;
    padding: 0.28em 0.8em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    color: var(--_muted);
    white-space: nowrap;
  }
  .segment input {
    position: absolute;
    inset: 0;
    width: 100%;
    height: 100%;
    margin: 0;
    opacity: 0 !important;
    cursor: pointer;
  }
  .segment:has(:checked) {
    border-color: var(--_accent);
    background: var(--_tint);
    color: var(--_accent);
  }
  .segment:has(:disabled) {
    opacity: 0.5;
  }
  @media (forced-colors: active) {
    .segment:has(:checked),
    .switch[aria-checked="true"] i {
      border: 3px solid Highlight;
    }
  }
  button.switch {
    min-height: 1.8em;
    padding: 0;
    border: 0;
    background: none;
    font-weight: 400;
    white-space: nowrap;
  }
  .switch i {
    width: 2.2em;
    padding: 0.15em;
    border-radius: 1em;
    background: var(--_edge);
  }
  .switch i::before {
    content: "";
    display: block;
    width: 1em;
    height: 1em;
    border-radius: 50%;
    background: var(--_surface);
  }
  .switch[aria-checked="true"] i {
    background: var(--_accent);
  }
  .switch[aria-checked="true"] i::before {
    margin-inline-start: auto;
  }
  .menu {
    position: fixed;
    inset: auto;
    position-area: block-end span-inline-start;
    position-try-fallbacks:
      flip-inline,
      block-end span-all,
      flip-block;
    width: min(22em, 92vw);
    max-height: min(26em, 70vh);
    margin: 0.3em 0;
    padding: 0.35em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    background: var(--_surface);
    color: inherit;
    box-shadow: 0 8px 30px #0003;
  }
  @supports not (position-area: block-end) {
    .menu {
      inset: 0;
      margin: auto;
    }
  }
  .entry {
    display: grid;
    flex: 1;
    justify-content: stretch;
    gap: 0;
    width: 100%;
    border: 0;
    font-weight: 450;
    text-align: start;
  }
`;var jo=E`
  :host([hidden]),
  [hidden] {
    display: none !important;
  }
  * {
    box-sizing: border-box;
  }
  :focus-visible {
    outline: 2px solid var(--_accent);
    outline-offset: 2px;
  }
  [tabindex="-1"] {
    outline: none;
  }
  h2,
  h3,
  p,
  dl,
  dd,
  pre {
    margin: 0;
  }
  h2 {
    font-size: 1.45em;
    font-weight: 650;
    line-height: 1.25;
    letter-spacing: -0.01em;
  }
  h3 {
    font-size: 1.08em;
    font-weight: 650;
  }
  strong {
    font-weight: 600;
  }
  a {
    color: var(--_accent);
    text-decoration: none;
    text-underline-offset: 0.15em;
  }
  a:hover,
  .note a:not(.button),
  p > a {
    text-decoration: underline;
  }
  small,
  .muted {
    color: var(--_muted);
  }
  small {
    font-size: 0.92em;
  }
  code,
  pre {
    font:
      0.9em/1.5 ui-monospace,
      monospace;
    background: var(--_sunken);
    border-radius: 5px;
  }
  code {
    padding: 0.1em 0.35em;
  }
  pre {
    padding: 0.7em 0.9em;
    white-space: pre-wrap;
  }
  pre code {
    padding: 0;
  }
  summary {
    cursor: pointer;
    color: var(--_muted);
    width: fit-content;
  }
  details[open] > summary {
    margin-block-end: 0.5em;
  }
`;var qo=E`
  .stack {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 1em;
    align-content: start;
  }
  .tight {
    gap: 0.4em;
  }
  .row {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.55em;
  }
  .spread {
    justify-content: space-between;
  }
  .columns {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(12em, 100%), 1fr));
    gap: 1em;
    align-items: start;
  }
  .box {
    padding: 1.2em;
    border: 1px solid var(--_line);
    border-radius: calc(var(--_radius) * 1.4);
    background: var(--_surface);
  }
  .unstyled {
    margin: 0;
    padding: 0;
    list-style: none;
  }
  .text {
    white-space: pre-wrap;
  }
  .nowrap {
    white-space: nowrap;
  }
  .visually-hidden {
    position: absolute;
    width: 1px;
    height: 1px;
    overflow: hidden;
    clip-path: inset(50%);
  }
  .icon {
    flex: none;
    width: 1.2em;
    height: 1.2em;
    fill: none;
    stroke: currentColor;
    stroke-width: 1.9;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  .avatar {
    flex: none;
    width: 1.5em;
    height: 1.5em;
    border-radius: 50%;
    object-fit: cover;
  }
  .back,
  .line {
    display: flex;
    align-items: center;
    gap: 0.45em;
  }
  .back {
    width: fit-content;
    gap: 0.15em;
  }
`;var Ho=E`
  .good {
    --_tone: var(--_good);
  }
  .warn {
    --_tone: var(--_warn);
  }
  .bad {
    --_tone: var(--_bad);
  }
  .info {
    --_tone: var(--_accent);
  }
  .plain {
    --_tone: var(--_muted);
  }
  .pill,
  .note {
    background: color-mix(
      in srgb,
      oklch(from var(--_tone) 0.78 calc(c * 1.5) h) 16%,
      var(--_surface)
    );
  }
  .pill {
    display: inline-flex;
    align-items: center;
    gap: 0.3em;
    padding: 0.12em 0.65em;
    border-radius: 1em;
    color: var(--_tone);
    font-size: 0.88em;
    font-weight: 550;
    white-space: nowrap;
  }
  .note {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.5em 1em;
    padding: 0.6em 0.9em;
    border-radius: var(--_radius);
  }
  .note > span {
    flex: 1 1 14em;
  }
  .note.not-done {
    display: grid;
    gap: 0.3em;
  }
  .note.bad {
    color: var(--_bad);
  }
  .empty,
  .loading {
    padding: 2.5em 1em;
    color: var(--_muted);
    text-align: center;
  }
  .empty {
    border: 1px dashed var(--_line);
    border-radius: var(--_radius);
  }
  .loading {
    animation: appear 0s 0.3s backwards;
  }
  @keyframes appear {
    from {
      visibility: hidden;
    }
  }
  .spinner {
    flex: none;
    width: 1em;
    height: 1em;
    margin: 0.1em;
    border: 2px solid var(--_line);
    border-top-color: var(--_accent);
    border-radius: 50%;
  }
  @media (prefers-reduced-motion: no-preference) {
    .spinner {
      animation: spin 0.8s linear infinite;
    }
  }
  @keyframes spin {
    to {
      rotate: 1turn;
    }
  }
`;var Wo=E`
  dt {
    color: var(--_muted);
  }
  .facts {
    display: grid;
    gap: 0.45em;
  }
  .facts > div {
    display: grid;
    grid-template-columns: minmax(6.5em, 21%) minmax(0, 1fr);
    gap: 1em;
  }
  .figures {
    display: flex;
    flex-wrap: wrap;
    gap: 0.8em 2.4em;
  }
  .figures dd {
    font-weight: 550;
  }
  .table {
    container-type: inline-size;
    border: 1px solid var(--_line);
    border-radius: calc(var(--_radius) * 1.4);
    background: var(--_surface);
  }
  .table table {
    width: 100%;
    border-collapse: collapse;
    font-variant-numeric: tabular-nums;
  }
  .table :is(th, td) {
    padding: 0.7em 1em;
    text-align: start;
  }
  .table th {
    color: var(--_muted);
    font-size: 0.92em;
    font-weight: 550;
    white-space: nowrap;
  }
  .table tbody tr {
    border-top: 1px solid var(--_line);
  }
  .table td > div {
    min-width: 4em;
  }
  .table td:first-child a {
    font-weight: 550;
  }
  .table small {
    display: block;
  }
  @container (width < 46em) {
    .table thead {
      display: none;
    }
    .table tbody tr {
      display: grid;
      gap: 0.3em;
      padding: 0.8em 1em;
    }
    .table tbody tr:first-child {
      border: 0;
    }
    .table td {
      padding: 0;
    }
    .table td + td {
      display: grid;
      grid-template-columns: 6.5em minmax(0, 1fr);
      gap: 0.5em;
      align-items: baseline;
    }
    .table td + td::before {
      content: attr(data-label);
      color: var(--_muted);
    }
  }
`;var zo=E`
  :host {
    --_accent: var(--agent-accent, light-dark(#4a43d6, #a9b1ff));
    --_on-accent: var(--agent-on-accent, light-dark(#fff, #15162b));
    --_text: var(--agent-text, light-dark(#1b1d26, #e9eaf0));
    --_muted: var(--agent-muted, light-dark(#585d6e, #a5a9ba));
    --_surface: var(--agent-surface, light-dark(#fff, #1b1c24));
    --_line: var(--agent-line, light-dark(#dfe1e9, #363846));
    --_good: var(--agent-good, light-dark(#11683a, #7bdca4));
    --_warn: var(--agent-warn, light-dark(#7d5400, #f3c673));
    --_bad: var(--agent-bad, light-dark(#b01f24, #ffa29e));
    --_radius: var(--agent-radius, 8px);
    --_sunken: color-mix(in srgb, var(--_text) 5%, var(--_surface));
    --_tint: color-mix(in srgb, var(--_accent) 11%, var(--_surface));
    --_edge: color-mix(in srgb, var(--_muted) 55%, var(--_surface));
    display: block;
    min-width: 0;
    color: var(--_text);
    font-size: var(--agent-font-size, 0.875rem);
    line-height: 1.5;
    overflow-wrap: anywhere;
  }
`;var L=[zo,jo,qo,Ho,Wo,Bo,Fo];var A=class extends He{constructor(){super(...arguments);this.isBusy=!1;this.hidesLoadError=!1;this.#e=()=>this.requestUpdate()}static{this.styles=L}#e;connectedCallback(){super.connectedCallback(),f.addEventListener("change",this.#e),f.waitUntilLoaded()}disconnectedCallback(){super.disconnectedCallback(),f.removeEventListener("change",this.#e)}render(){return f.isLoaded?this.renderContent():this.hidesLoadError?m:M(f.loadError,()=>f.refresh())}async runAction(e){if(this.isBusy)return;this.isBusy=!0,this.actionError=void 0;try{await e()}catch(s){this.actionError=Y.from(s)}this.isBusy=!1;let r=this.actionError?.field?.split(/[.[]/)[0];r&&this.findElement(`[name="${CSS.escape(r)}"]`)?.focus()}createSubmitHandler(e){return r=>{r.preventDefault(),this.runAction(e)}}findElement(e){return this.renderRoot.querySelector(e)}emitEvent(e,r){this.dispatchEvent(new CustomEvent(e,{detail:r}))}};h([D()],A.prototype,"actionError",2),h([D()],A.prototype,"isBusy",2);var on=n=>JSON.parse(n,(t,e,r)=>Number.isInteger(e)&&!Number.isSafeInteger(e)?JSON.rawJSON(r?.source??""):e),Fr=n=>"rawJSON"in n&&JSON.isRawJSON(n);var an=()=>document.documentElement.lang.replace("_","-")||void 0,oe=n=>n.toLocaleString(an());function te(n){if(!n)return"\u2014";let t=new Date(n);return t.toLocaleString(an(),{timeZone:f.session.zone,weekday:"short",day:"numeric",month:"short",year:t.getFullYear()===new Date().getFullYear()?void 0:"numeric",hour:"numeric",minute:"2-digit"})}function pt(n,t,e="short"){let r={style:"unit",unit:t,unitDisplay:e,maximumFractionDigits:1};return n.toLocaleString(an(),r)}function ln(n){return n===void 0?"\u2014":n<1e3?pt(n,"millisecond"):n<6e4?pt(n/1e3,"second"):pt(n/6e4,"minute")}function st(n){if(!n)return"\u2014";let t=n<1e4?{maximumSignificantDigits:2}:{},e={style:"currency",currency:ne.currency,...t};return(n/1e6).toLocaleString(an(),e)}var wi=(n,t)=>new Date(2024,0,n).toLocaleString(an(),{weekday:t}),Te=n=>n.replaceAll("_"," ").replace(/^./,t=>t.toUpperCase()),ut=n=>n.replace(/[\u202a-\u202e\u2066-\u2069]/g,t=>`[U+${t.charCodeAt(0).toString(16).toUpperCase()}]`);function Ie(n){return typeof n=="string"?ut(n):typeof n=="boolean"?n?i("On"):i("Off"):n==null?"":typeof n!="object"||Fr(n)?JSON.stringify(n):Array.isArray(n)?n.map(Ie).join(n.some(e=>typeof e=="object")?`

`:", "):Object.entries(n).map(([e,r])=>[e,Ie(r)]).filter(([,e])=>e).map(([e,r])=>`${ut(e)}: ${r.replaceAll(`
`,`
  `)}`).join(`
`)}function Ut(n){try{return ut(JSON.stringify(on(n),null,2))}catch{return ut(n)}}var Vo=n=>new Date(n).toLocaleString(an(),{month:"long",year:"numeric",timeZone:"UTC"});function Br(n,t){let e=ge(ne.roles),r=n.role??"",s=o=>t({role:o});return l`<div class="columns">
      ${ee(i("Name"),n.name,o=>t({name:o}),{name:"name",required:!0})}
      ${e.length?z(i("Role"),r,e,s,{name:"role"}):ee(i("Role"),r,s,{name:"role",required:!0})}
    </div>
    ${ee(i("Description"),n.description??"",o=>t({description:o}),{name:"description"})}
    ${ee(i("Instructions"),n.instructions??"",o=>t({instructions:o}),{name:"instructions",rows:5,hint:i("The agent is told this at the start of every run.")})}`}function ki(n,t,e){let r=f.session.models.map(({name:s})=>[s,s]);return z(i("Model"),n??"",[["",e],...r],s=>t(s||null),{name:"model"})}function Go(n,t){let{budget:e={}}=n,{run_tokens:r,agent_tokens_per_month:s}=f.session.limits;return l`<div class="columns">
    ${ki(n.model,o=>t({model:o}),i("The usual one"))}
    ${Je(i("Tokens a run"),e.tokens_per_run,o=>t({budget:{...e,tokens_per_run:o}}),{name:"budget",placeholder:oe(r)})}
    ${Je(i("Tokens a month"),e.tokens_per_month,o=>t({budget:{...e,tokens_per_month:o}}),{placeholder:oe(s)})}
    ${Je(i("Rounds a run"),e.rounds,o=>t({budget:{...e,rounds:o}}))}
    ${Je(i("Seconds a chat run"),e.chat_seconds,o=>t({budget:{...e,chat_seconds:o}}))}
    ${Je(i("Seconds a background run"),e.background_seconds,o=>t({budget:{...e,background_seconds:o}}))}
    ${Je(i("Runs an hour"),n.runs_per_hour,o=>t({runs_per_hour:o}),{name:"runs_per_hour"})}
  </div>`}var nd={everyone:i("Everyone"),needs:i("Those with a permission"),nobody:i("Nobody")};function Jo({chat:n="everyone",web_hosts:t,avatar:e},r){return l`<div class="columns">
    ${z(i("Who may chat"),typeof n=="string"?n:"needs",ge(nd),s=>r({chat:s==="needs"?{needs:""}:s}),{name:"chat"})}
    ${typeof n=="string"?m:ee(i("Permission"),n.needs,s=>r({chat:{needs:s}}),{required:!0})}
    ${Lt(i("Web sites it may read"),t,s=>r({web_hosts:s}),{name:"web_hosts",placeholder:"example.org",disabled:!f.session.may_administer})}
    ${ee(i("Avatar"),e??"",s=>r({avatar:s}),{name:"avatar",placeholder:i("A media id or an address")})}
  </div>`}function Yo({skills:n=[]},t){let e=new Set([...f.session.skills.map(({name:s})=>s),...n]),r=s=>{let o=n.filter(c=>c!==s),a=c=>t({skills:c?[...o,s]:o}),d=f.session.skills.find(c=>c.name===s)?.description??m;return l`<span title=${d}
      >${Se(s,n.includes(s),a,"segment")}</span
    >`};return e.size?Nt(i("Skills"),[...e].map(r)):m}async function rd(n){let t=await new Response(n).json().catch(()=>{throw new Y(i("{name} is not an exported agent.",{name:n.name}))});return ye.import(t)}async function Ko({id:n}){await f.waitUntilLoaded(),mt("agents",n,"settings")}var dn=class extends A{constructor(){super(...arguments);this.fields={}}renderContent(){if(!f.session.models.length)return Zn();let{parent:e}=this,r={name:"",role:f.findAgent(e??Z)?.form.role,...this.fields},s=async()=>Ko(await(e?ye.createSpecialist(e,r):ye.create(r))),o=d=>this.runAction(async()=>{for(let c of d)await Ko(await rd(c))}),a=Br(r,d=>this.fields={...this.fields,...d});return l`<form class="stack" @submit=${this.createSubmitHandler(s)}>
      ${K(e?i("New specialist"):i("Definition"),a)}
      ${M(this.actionError)}
      <div class="row">
        <button class="primary">${e?i("Create specialist"):i("Create agent")}</button>
        ${e?m:Or(i("Import a file"),i("Import a file"),".json",o)}
      </div>
    </form>`}};h([_()],dn.prototype,"parent",2),h([D()],dn.prototype,"fields",2),dn=h([S("agent-new")],dn);var Xo=(n,t,e)=>{let r=new Map;for(let s=t;s<=e;s++)r.set(n[s],s);return r},ht=Pe(class extends Ae{constructor(n){if(super(n),n.type!==Re.CHILD)throw Error("repeat() can only be used in text expressions")}dt(n,t,e){let r;e===void 0?e=t:t!==void 0&&(r=t);let s=[],o=[],a=0;for(let d of n)s[a]=r?r(d,a):a,o[a]=e(d,a),a++;return{values:o,keys:s}}render(n,t,e){return this.dt(n,t,e).values}update(n,[t,e,r]){let s=So(n),{values:o,keys:a}=this.dt(t,e,r);if(!Array.isArray(s))return this.ut=a,o;let d=this.ut??=[],c=[],u,y,p=0,$=s.length-1,b=0,T=o.length-1;for(;p<=$&&b<=T;)if(s[p]===null)p++;else if(s[$]===null)$--;else if(d[p]===a[b])c[b]=ct(s[p],o[b]),p++,b++;else if(d[$]===a[T])c[T]=ct(s[$],o[T]),$--,T--;else if(d[p]===a[T])c[T]=ct(s[p],o[T]),Kt(n,c[T+1],s[p]),p++,T--;else if(d[$]===a[b])c[b]=ct(s[$],o[b]),Kt(n,s[p],s[$]),$--,b++;else if(u===void 0&&(u=Xo(a,b,T),y=Xo(d,p,$)),u.has(d[p]))if(u.has(d[$])){let R=y.get(a[b]),C=R!==void 0?s[R]:null;if(C===null){let U=Kt(n,s[p]);ct(U,o[b]),c[b]=U}else c[b]=ct(C,o[b]),Kt(n,s[p],C),s[R]=null;b++}else Dr(s[$]),$--;else Dr(s[p]),p++;for(;b<=T;){let R=Kt(n,c[T+1]);ct(R,o[b]),c[b++]=R}for(;p<=$;){let R=s[p++];R!==null&&Dr(R)}return this.ut=a,Xt(n,c),le}});function sd(n){if(!/^(\/|https?:)/i.test(n))return ne.avatarUrl?.replace("{id}",encodeURIComponent(n));let t=URL.parse(n,location.href);return t?.origin===location.origin?t.href:void 0}var id=({target:n})=>n.hidden=!0;function cn(n){let t=n?.form.avatar&&sd(n.form.avatar.trim());if(t)return Fe(t,l`<img class="avatar" src=${t} alt="" @error=${id} />`)}function od({number:n,text:t,status:e},r){let s=e==="applied"||e==="ticked",o={open:P(i("Skip"),()=>r(n,"skipped"),"quiet"),waiting:B(Qn.pending),applied:B(Qn.applied),skipped:B([i("Skipped"),"plain"]),ticked:m};return l`<li class="line spread">
    ${Se(t,s,a=>r(n,a?"ticked":"open"))}
    ${o[e]}
  </li>`}function Qo({goal:n,items:t},e){let r=t.filter(({status:s})=>s!=="open"&&s!=="waiting").length;return l`<details class="checklist" open>
    <summary>
      <strong>${n}</strong> · ${i("{done} of {all}",{done:r,all:t.length})}
    </summary>
    <ol class="unstyled">
      ${t.map(s=>od(s,e))}
    </ol>
  </details>`}var tr=(n,t)=>{let e=n._$AN;if(e===void 0)return!1;for(let r of e)r._$AO?.(t,!1),tr(r,t);return!0},jr=n=>{let t,e;do{if((t=n._$AM)===void 0)break;e=t._$AN,e.delete(n),n=t}while(e?.size===0)},Zo=n=>{for(let t;t=n._$AM;n=t){let e=t._$AN;if(e===void 0)t._$AN=e=new Set;else if(e.has(n))break;e.add(n),dd(t)}};function ad(n){this._$AN!==void 0?(jr(this),this._$AM=n,Zo(this)):this._$AM=n}function ld(n,t=!1,e=0){let r=this._$AH,s=this._$AN;if(s!==void 0&&s.size!==0)if(t)if(Array.isArray(r))for(let o=e;o<r.length;o++)tr(r[o],!1),jr(r[o]);else r!=null&&(tr(r,!1),jr(r));else tr(this,n)}var dd=n=>{n.type==Re.CHILD&&(n._$AP??=ld,n._$AQ??=ad)},qr=class extends Ae{constructor(){super(...arguments),this._$AN=void 0}_$AT(t,e,r){super._$AT(t,e,r),Zo(this),this.isConnected=t._$AU}_$AO(t,e=!0){t!==this.isConnected&&(this.isConnected=t,t?this.reconnected?.():this.disconnected?.()),e&&(tr(this,t),jr(this))}setValue(t){if(Pr(this._$Ct))this._$Ct._$AI(t,this);else{let e=[...this._$Ct._$AH];e[this._$Ci]=t,this._$Ct._$AI(e,this,0)}}disconnected(){}reconnected(){}};var Hr=class{constructor(t){this.G=t}disconnect(){this.G=void 0}reconnect(t){this.G=t}deref(){return this.G}},Wr=class{constructor(){this.Y=void 0,this.Z=void 0}get(){return this.Y}pause(){this.Y??=new Promise(t=>this.Z=t)}resume(){this.Z?.(),this.Y=this.Z=void 0}};var ea=n=>!Ao(n)&&typeof n.then=="function",ta=1073741823,xi=class extends qr{constructor(){super(...arguments),this._$Cwt=ta,this._$Cbt=[],this._$CK=new Hr(this),this._$CX=new Wr}render(...t){return t.find(e=>!ea(e))??le}update(t,e){let r=this._$Cbt,s=r.length;this._$Cbt=e;let o=this._$CK,a=this._$CX;this.isConnected||this.disconnected();for(let d=0;d<e.length&&!(d>this._$Cwt);d++){let c=e[d];if(!ea(c))return this._$Cwt=d,c;d<s&&c===r[d]||(this._$Cwt=ta,s=0,Promise.resolve(c).then(async u=>{for(;a.get();)await a.get();let y=o.deref();if(y!==void 0){let p=y._$Cbt.indexOf(c);p>-1&&p<y._$Cwt&&(y._$Cwt=p,y.setValue(u))}}))}return le}disconnected(){this._$CK.disconnect(),this._$CX.pause()}reconnected(){this._$CK.reconnect(this),this._$CX.resume()}},na=Pe(xi);var Ai="application/x-site-agent-item+json";document.addEventListener("dragstart",n=>{let e=n.composedPath().map(r=>r instanceof HTMLElement&&r.dataset.agentItem).find(Boolean);e&&n.dataTransfer?.setData(Ai,e)});var Si=n=>!!n.dataTransfer?.types.includes(Ai);function ra(n){(Si(n)||n.dataTransfer?.types.includes("Files"))&&n.preventDefault()}function zr(n){try{return[JSON.parse(n.dataTransfer?.getData(Ai)??"")].flat().filter(e=>typeof e=="object"&&e!==null)}catch{return[]}}var sa=["image/png","image/jpeg","image/gif","image/webp"],_i=new WeakMap;async function cd(n){let t=await createImageBitmap(n,{resizeHeight:64}),e=document.createElement("canvas");return e.width=t.width,e.height=t.height,e.getContext("2d")?.drawImage(t,0,0),e}function md(n){return _i.has(n)||_i.set(n,cd(n).catch(()=>V("image"))),na(_i.get(n))}function Ei({images:n=[],items:t=[]},e){let r=o=>{let[a,d]=o instanceof File?[md(o),o.name]:[V("file"),o.title??o.id];return l`<li class="attachment">
      ${a}<span>${d}</span>
      ${e&&Ot("close",i("Remove {name}",{name:d}),()=>e(o))}
    </li>`},s=[...n,...t];return s.length?l`<ul class="unstyled row">
        ${s.map(r)}
      </ul>`:m}var Ti=E`
  .attachment {
    display: flex;
    align-items: center;
    gap: 0.5em;
    padding: 0.2em 0.5em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    background: var(--_surface);
  }
  .attachment canvas {
    width: 2.3em;
    height: 2.3em;
    border-radius: 4px;
    object-fit: cover;
  }
`,je,nr,Vr,rr,Gr,Jr,Yr,ft=class extends A{constructor(){super(...arguments);k(this,je);this.disabled=!1;this.working=!1;this.message={text:""};k(this,rr,e=>{e.preventDefault();let r=f.session.limits.message_chars;if(!(this.working||!this.message.text.trim())){if(Array.from(this.message.text).length>r){this.actionError=new Y(i("A message has at most {most} characters.",{most:oe(r)}));return}this.emitEvent("send",this.message),this.message={text:""},this.focus()}});k(this,Gr,e=>{e.key==="Enter"&&!e.shiftKey&&!e.isComposing&&v(this,rr).call(this,e)});k(this,Jr,({clipboardData:e})=>{e?.files.length&&!e.getData("text/plain")&&x(this,je,Vr).call(this,[...e.files])});k(this,Yr,e=>{let r=zr(e),s=[...e.dataTransfer?.files??[]];r.length&&x(this,je,nr).call(this,{items:[...this.message.items??[],...r]}),s.length&&x(this,je,Vr).call(this,s),(r.length||s.length)&&e.preventDefault()})}focus(){this.updateComplete.then(()=>this.findElement("textarea")?.focus())}renderContent(){let{text:e,images:r,items:s}=this.message,o=a=>x(this,je,nr).call(this,{images:r?.filter(d=>d!==a),items:s?.filter(d=>d!==a)});return l`<div class="stack tight">
      ${M(this.actionError)}
      <form @submit=${v(this,rr)} @dragover=${ra} @drop=${v(this,Yr)}>
        ${Ei(this.message,o)}
        <fieldset ?disabled=${this.disabled}>
          <textarea
            rows="1"
            aria-label=${i("Message")}
            placeholder=${i("Ask, or say what to do\u2026")}
            .value=${rt(e)}
            @input=${a=>x(this,je,nr).call(this,{text:Ge(a).value})}
            @keydown=${v(this,Gr)}
            @paste=${v(this,Jr)}
          ></textarea>
          ${Or(i("Attach images"),V("image"),sa.join(),a=>x(this,je,Vr).call(this,a),"quiet square")}
          ${this.working?P(i("Stop"),()=>{this.emitEvent("stop"),this.focus()}):l`<button class="primary square" aria-label=${i("Send")}>
                  ${V("send")}
                </button>`}
        </fieldset>
      </form>
    </div>`}};je=new WeakSet,nr=function(e){this.message={...this.message,...e},this.actionError=void 0},Vr=function(e){let{images:r,image_bytes:s}=f.session.limits,o=[...this.message.images??[],...e],a=c=>sa.includes(c.type)&&c.size<=s;if(o.length<=r&&e.every(a)){x(this,je,nr).call(this,{images:o});return}let d=pt(s/2**20,"megabyte");this.actionError=new Y(i("A message takes up to {most} PNG, JPEG, GIF or WebP images of {size} each.",{most:r,size:d}))},rr=new WeakMap,Gr=new WeakMap,Jr=new WeakMap,Yr=new WeakMap,ft.styles=[L,Ti,E`
      form {
        display: grid;
        gap: 0.4em;
        padding: 0.4em;
        border: 1px solid var(--_edge);
        border-radius: calc(var(--_radius) * 1.5);
        background: var(--_surface);
      }
      form:has(textarea:focus) {
        outline: 2px solid var(--_accent);
        outline-offset: -1px;
      }
      fieldset {
        display: flex;
        align-items: end;
        gap: 0.3em;
      }
      textarea {
        flex: 1;
        min-width: 0;
        max-height: 12em;
        padding: 0.42em 0.5em;
        border: 0;
        background: none;
        resize: none;
        field-sizing: content;
      }
      textarea:focus-visible {
        outline: none;
      }
    `],h([_({type:Boolean})],ft.prototype,"disabled",2),h([_({type:Boolean})],ft.prototype,"working",2),h([D()],ft.prototype,"message",2),ft=h([S("agent-composer")],ft);var mn=class extends Error{constructor(t,e){super(t),this.name="ParseError",this.type=e.type,this.field=e.field,this.value=e.value,this.line=e.line}};var Kr=10,Xr=13,Ft=32,ia=6;function Ci(n){if(typeof n=="function")throw new TypeError("`config` must be an object, got a function instead. Did you mean `createParser({onEvent: fn})`?");let{maxBufferSize:t,onComment:e,onError:r,onEvent:s,onId:o,onRetry:a}=n,d=[],c=0,u="",y,p,$,b=!1,T=!1,R=!1;function C(g){if(b)throw new Error("Cannot feed parser: it was terminated after exceeding the configured max buffer size. Call `reset()` to resume parsing.");if(u!==void 0){if(g=u+g,g===""||g==="\xEF"||g==="\xEF\xBB"){u=g;return}u=void 0,g=g.replace(/^(?:\uFEFF|\xEF\xBB\xBF)/,"")}if((T||R)&&(g=U(g),!g))return;if(!d.length){let O=Ne(g);O!==""&&ie(O),ue();return}if(g.indexOf(`
`)===-1&&g.indexOf("\r")===-1){if(c<ia){let O=d.join("")+g.slice(0,ia-c);if(!pe(O)){d.length=0,c=0,T=!0;return}}d.push(g),c+=g.length,ue();return}d.push(g);let w=d.join("");d.length=0,c=0,ie(Ne(w)),ue()}function U(g){if(g.length===0)return g;if(R)return R=!1,g.charCodeAt(0)===Kr?g.slice(1):g;let w=g.indexOf("\r"),O=g.indexOf(`
`),se=w===-1?O:O===-1||w<O?w:O;return se===-1?"":se===g.length-1&&g.charCodeAt(se)===Xr?(T=!1,R=!0,""):(T=!1,g.slice(se+(g.charCodeAt(se)===Xr&&g.charCodeAt(se+1)===Kr?2:1)))}function ie(g){if(g){if(g.charCodeAt(g.length-1)===Xr){R=!0,Me(g,0,g.length-1);return}if(pe(g)){d.push(g),c=g.length;return}T=!0}}function pe(g){let w=g.charCodeAt(0);return w===58&&!!e||w===100&&Qr(g,"data")||w===101&&Qr(g,"event")||w===105&&Qr(g,"id")||w===114&&Qr(g,"retry")}function ue(){return b?!0:t===void 0||c+(p?p.length-1:0)<=t?!1:(b=!0,d.length=0,c=0,y=void 0,p=void 0,$=void 0,T=!1,R=!1,r?.(new mn(`Buffered data exceeded max buffer size of ${t} characters`,{type:"max-buffer-size-exceeded"})),!0)}function Ne(g){let w=0;if(g.indexOf("\r")===-1){let j=g.indexOf(`
`,w);for(;j!==-1;){if(w===j){J(),w=j+1,j=g.indexOf(`
`,w);continue}let Ze=g.charCodeAt(w);if(oa(g,w,Ze)){let dt=g.charCodeAt(w+5)===Ft?w+6:w+5,et=g.slice(dt,j);if(p===void 0&&g.charCodeAt(j+1)===Kr){J(et),w=j+2,j=g.indexOf(`
`,w);continue}Ue(et)}else aa(g,w,Ze)?$=g.slice(g.charCodeAt(w+6)===Ft?w+7:w+6,j)||void 0:Me(g,w,j);if(ue())return"";w=j+1,j=g.indexOf(`
`,w)}return g.slice(w)}let O=g.indexOf("\r",w),se=g.indexOf(`
`,w);for(;w<g.length;){let j=-1;if(O!==-1&&se!==-1?j=O<se?O:se:O!==-1?O===g.length-1?j=-1:j=O:se!==-1&&(j=se),j===-1)break;if(Me(g,w,j),ue())return"";w=j+1,g.charCodeAt(w-1)===Xr&&g.charCodeAt(w)===Kr&&w++,O!==-1&&O<w&&(O=g.indexOf("\r",w)),se!==-1&&se<w&&(se=g.indexOf(`
`,w))}return g.slice(w)}function Me(g,w,O){if(w===O){J();return}let se=g.charCodeAt(w);if(oa(g,w,se)){let re=g.charCodeAt(w+5)===Ft?w+6:w+5;Ue(g.slice(re,O));return}if(aa(g,w,se)){$=g.slice(g.charCodeAt(w+6)===Ft?w+7:w+6,O)||void 0;return}if(se===105&&g.charCodeAt(w+1)===100&&g.charCodeAt(w+2)===58){let re=g.slice(g.charCodeAt(w+3)===Ft?w+4:w+3,O);re.includes("\0")||(y=re);return}if(se===58){if(e){let re=g.slice(w,O);e(re.slice(g.charCodeAt(w+1)===Ft?2:1))}return}let j=g.slice(w,O),Ze=j.indexOf(":");if(Ze===-1){St(j,"",j);return}let dt=j.slice(0,Ze),et=j.charCodeAt(Ze+1)===Ft?2:1,qe=j.slice(Ze+et);St(dt,qe,j)}function Ue(g){if(t===void 0){p=p===void 0?g:p+`
`+g;return}let w=p??"";p=w+(w.length+g.length<=t?[g,`
`].join(""):g+`
`)}function St(g,w,O){switch(g){case"event":$=w||void 0;break;case"data":Ue(w);break;case"id":w.includes("\0")||(y=w);break;case"retry":/^\d+$/.test(w)?a?.(parseInt(w,10)):r?.(new mn(`Invalid \`retry\` value: "${w}"`,{type:"invalid-retry",value:w,line:O}));break;default:r?.(new mn(`Unknown field "${g.length>20?`${g.slice(0,20)}\u2026`:g}"`,{type:"unknown-field",field:g,value:w,line:O}));break}}function J(g=t===void 0||p===void 0?p:p.slice(0,-1)){let w=y,O=$;y=void 0,p=void 0,$=void 0,w!==void 0&&o?.(w),g!==void 0&&s?.({id:w,event:O,data:g})}function he(g={}){if(g.consume&&d.length>0){let w=d.join("");Me(w,0,w.length)}u="",y=void 0,p=void 0,$=void 0,d.length=0,c=0,b=!1,T=!1,R=!1}return{feed:C,reset:he}}function oa(n,t,e){return e===100&&n.charCodeAt(t+1)===97&&n.charCodeAt(t+2)===116&&n.charCodeAt(t+3)===97&&n.charCodeAt(t+4)===58}function aa(n,t,e){return e===101&&n.charCodeAt(t+1)===118&&n.charCodeAt(t+2)===101&&n.charCodeAt(t+3)===110&&n.charCodeAt(t+4)===116&&n.charCodeAt(t+5)===58}function Qr(n,t){let e=1;for(;e<n.length&&e<t.length;){if(n.charCodeAt(e)!==t.charCodeAt(e))return!1;e++}return n.length<=t.length||n.charCodeAt(t.length)===58}var pd=4e4,ud=4e3,hd=5e4,pn=class{constructor(t){this.onChange=t;this.parts=[];this.isDisconnected=!1;this.isQueued=!1;this.lastProgressAt=Date.now();this.#e=new AbortController}#e;close(){this.#e.abort()}async readUntilFinished(t){for(let e=250;!this.#e.signal.aborted;){let r=this.run?.id,s=Date.now(),o=!1;try{await this.#t(r?a=>ve.streamEvents(r,a):t),o=Date.now()-s>hd}catch(a){if(!Y.from(a).isRetryable)throw a}if(this.run&&!be(this.run))return this.run;o||(e=this.isDisconnected?Math.min(e*2,ud):500,this.isDisconnected=!0,this.onChange(),await new Promise(a=>setTimeout(a,e)))}}async#t(t){let e=new AbortController,r=()=>setTimeout(()=>e.abort(),pd),s=r(),o={fingerprint:this.#n(),movedAt:this.lastProgressAt};try{let d=(await t(AbortSignal.any([e.signal,this.#e.signal])))?.getReader(),c=new TextDecoder,u=Ci({onEvent:({data:y})=>this.#s(JSON.parse(y))});for(let y;y=(await d?.read())?.value;){clearTimeout(s),s=r();let p=this.#n();u.feed(c.decode(y,{stream:!0}));let $=this.#n();$!==p&&(this.lastProgressAt=$===o.fingerprint?o.movedAt:Date.now()),this.onChange()}}finally{clearTimeout(s)}}#n(){let t=this.parts.map(e=>"id"in e?(e.html??e.text).length:e.status);return`${this.isQueued} ${t.length} ${t.join()}`}#r(t){return this.parts.findLast(e=>"id"in e&&e.id===t)}#s(t){switch((t.type==="TEXT_MESSAGE_START"||t.type==="STEP_STARTED")&&(this.isQueued=!1),t.type){case"RUN_STARTED":this.parts=[],this.isDisconnected=!1;break;case"STATE_SNAPSHOT":this.run=t.snapshot.run,this.isQueued&&=this.run.status==="queued";break;case"TEXT_MESSAGE_START":this.parts.push({id:t.messageId,text:""});break;case"TEXT_MESSAGE_CONTENT":{let e=this.#r(t.messageId);e&&!e.isPlain&&(e.text+=t.delta);break}case"CUSTOM":{if("status"in t.value){this.isQueued=t.value.status==="queued";break}let e=this.#r(t.value.messageId);e&&(e.text=e.text+t.value.delta,e.isPlain=!0);break}case"TEXT_MESSAGE_END":{let e=this.#r(t.messageId);e&&t.metadata?e.html=t.metadata.html:this.parts=this.parts.filter(r=>r!==e);break}case"STEP_STARTED":case"TOOL_CALL_RESULT":{let e=t.metadata,r=this.parts.findIndex(s=>"position"in s&&s.position===e.position);this.parts[r<0?this.parts.length:r]=e;break}}}};var la=()=>crypto.getRandomValues(new Uint32Array(4)).join("-");function fd(n){return new Promise((t,e)=>{let r=new FileReader;r.onload=()=>t(r.result.replace(/^.*?,/,"")),r.onerror=()=>e(new Error(r.error?.message)),r.readAsDataURL(n)})}async function da(n,t=la()){let{text:e,images:r=[],...s}=n,o=r.map(async c=>({type:"image",source:{type:"data",value:await fd(c),mimeType:c.type}})),a=[{type:"text",text:e},...await Promise.all(o)],d=la();return{threadId:t,runId:d,messages:[{id:d,role:"user",content:a}],forwardedProps:s}}var gd=3e3,Zr=class{constructor(t,e){this.thread=t;this.onChange=e;this.runs=[];this.proposals=[];this.checklist=null;this.sentMessages=new Map;this.#e=0;this.#t=!1}#e;#t;close(){this.#t=!0,this.stream?.close()}async refresh(){let t=this.thread,e=++this.#e;if(!(!t||this.#t)){try{let[{checklist:r},s,o]=await Promise.all([Be.getThread(t),Be.listRuns(t),Be.listProposals(t)]);if(e!==this.#e)return;this.checklist=r,this.proposals=o,this.loadError=void 0,this.earlierRunsCursor===void 0&&(this.earlierRunsCursor=s.next),this.#n(s.items),this.#r()}catch(r){if(e!==this.#e)return;this.loadError=Y.from(r),this.loadError.isRetryable&&setTimeout(()=>e===this.#e&&void this.refresh(),gd)}this.onChange()}}async loadEarlierRuns(){if(!this.thread||!this.earlierRunsCursor)return;let{items:t,next:e}=await Be.listRuns(this.thread,this.earlierRunsCursor);this.earlierRunsCursor=e,this.#n(t)}async send(t,e){if(this.stream??this.pendingMessage)return!1;this.pendingMessage=e;try{let r=await da(e,this.thread);return await this.#s(s=>Be.send(t,r,s)),this.pendingMessage!==e}finally{this.pendingMessage===e&&(this.pendingMessage=void 0),this.onChange()}}async stop(){let t=this.stream?.run;t?await ve.stop(t.id):this.stream?.close()}listProposals(t){let e=s=>{let o=this.proposals.find(({replaces:a})=>a===s.id);return o?e(o):s},r=s=>s.run===t.id||t.result.proposals.includes(s.id);return this.proposals.filter(r).map(e).reverse()}#n(t){let e=new Map(this.runs.map(r=>[r.id,r]));for(let r of t){let s=e.get(r.id);(!s||be(s)||!be(r))&&e.set(r.id,r)}this.runs=[...e.values()].sort((r,s)=>r.id<s.id?-1:1)}#r(){let t=this.runs.find(be);!t||this.stream||this.pendingMessage||this.#t||this.#s(e=>ve.streamEvents(t.id,e),t).catch(e=>{this.loadError=Y.from(e),this.onChange()})}async#s(t,e){let r=new pn(()=>{let{run:s}=r;s&&this.runs.find(({id:o})=>o===s.id)!==s&&this.#n([s]),s&&!e&&this.pendingMessage&&(this.sentMessages.set(s.id,this.pendingMessage),this.thread=s.thread??void 0,this.pendingMessage=void 0),this.onChange()});this.stream=r,r.run=e,this.onChange();try{await r.readUntilFinished(t)&&Dt()}finally{this.stream===r&&(this.stream=void 0),this.onChange()}}};var un={INITIAL:0,PENDING:1,COMPLETE:2,ERROR:3},ca=Symbol(),it=class{get taskComplete(){return this.t||(this.i===1?this.t=new Promise(((t,e)=>{this.o=t,this.h=e})):this.i===3?this.t=Promise.reject(this.l):this.t=Promise.resolve(this.u)),this.t}constructor(t,e,r){this.p=0,this.i=0,(this._=t).addController(this);let s=typeof e=="object"?e:{task:e,args:r};this.v=s.task,this.j=s.args,this.m=s.argsEqual??ma,this.k=s.onComplete,this.A=s.onError,this.autoRun=s.autoRun??!0,"initialValue"in s&&(this.u=s.initialValue,this.i=2,this.O=this.T?.())}hostUpdate(){this.autoRun===!0&&this.S()}hostUpdated(){this.autoRun==="afterUpdate"&&this.S()}T(){if(this.j===void 0)return;let t=this.j();if(!Array.isArray(t))throw Error("The args function must return an array");return t}async S(){let t=this.T(),e=this.O;this.O=t,t===e||t===void 0||e!==void 0&&this.m(e,t)||await this.run(t)}async run(t){let e,r;t??=this.T(),this.O=t,this.i===1?this.q?.abort():(this.t=void 0,this.o=void 0,this.h=void 0),this.i=1,this.autoRun==="afterUpdate"?queueMicrotask((()=>this._.requestUpdate())):this._.requestUpdate();let s=++this.p;this.q=new AbortController;let o=!1;try{e=await this.v(t,{signal:this.q.signal})}catch(a){o=!0,r=a}if(this.p===s){if(e===ca)this.i=0;else{if(o===!1){try{this.k?.(e)}catch{}this.i=2,this.o?.(e)}else{try{this.A?.(r)}catch{}this.i=3,this.h?.(r)}this.u=e,this.l=r}this._.requestUpdate()}}abort(t){this.i===1&&this.q?.abort(t)}get value(){return this.u}get error(){return this.l}get status(){return this.i}render(t){switch(this.i){case 0:return t.initial?.();case 1:return t.pending?.();case 2:return t.complete?.(this.value);case 3:return t.error?.(this.error);default:throw Error("Unexpected status: "+this.i)}}},ma=(n,t)=>n===t||n.length===t.length&&n.every(((e,r)=>!Jt(e,t[r])));var yd=3e3,W=class{constructor(t,e,r=()=>[]){this.host=t;let s=[];this.#e=new it(t,{args:()=>[f.version,...r()],task:([,...o])=>(o.some((a,d)=>a!==s[d])&&(this.value=void 0),s=o,f.waitUntilLoaded().then(e)),onComplete:o=>this.value=o,onError:o=>{Y.from(o).isRetryable||(this.value=void 0)}})}#e;#t;get loadError(){return this.#e.status===un.ERROR?Y.from(this.#e.error):void 0}reload(){return this.#e.run()}pollWhile(t=!1){clearTimeout(this.#t),t&&this.host.isConnected&&this.#e.status!==un.PENDING&&(this.#t=setTimeout(()=>{this.reload()},yd))}render(t){let{loadError:e,value:r}=this,s=e?m:l`<p class="loading" role="status">${i("Loading\u2026")}</p>`;return l`${M(e,()=>this.reload())}${r===void 0?s:t(r)}`}},de=class extends W{#e;constructor(t,e,r){let s=async(a,d)=>{for(;a.next&&a.items.length<d;){let{items:c,next:u}=await e(a.next);a={items:[...a.items,...c],next:u}}return a},o=1;super(t,async()=>s(await e(),o),r),this.#e=async()=>{let a=this.value??{items:[],next:null};o=a.items.length+1,await s(a,o).then(d=>this.value=d,()=>this.reload()),t.requestUpdate()}}renderList(t,e){let r=l`<p><button @click=${this.#e}>${i("Show more")}</button></p>`;return this.render(({items:s,next:o})=>s.length?l`${e(s)}${o?r:m}`:xe(t))}};var es,sr=class extends A{constructor(){super(...arguments);k(this,es,new W(this,Q.listSuggestions))}renderContent(){return v(this,es).value?.map(e=>P(e,()=>this.emitEvent("pick",e),"chip"))}};es=new WeakMap,sr.styles=[L,E`
      :host {
        display: flex;
        flex-wrap: wrap;
        gap: 0.5em;
      }
    `],sr=h([S("agent-suggestions")],sr);var ts,ns,pa,Bt=class extends A{constructor(){super(...arguments);k(this,ns);this.agent="";k(this,ts,new de(this,e=>Be.listThreads(this.agent,e)))}renderContent(){let e=v(this,ts).renderList(i("No chats yet."),r=>l`<ul class="unstyled">
          ${r.map(({id:s,title:o,updated_at:a})=>l`<li class="line">
                <button
                  class="entry"
                  aria-current=${s===this.current}
                  @click=${()=>this.emitEvent("pick",s)}
                >
                  ${o}<small>${te(a)}</small>
                </button>
                ${Ot("trash",i("Delete \u201C{title}\u201D",{title:o}),()=>this.runAction(()=>x(this,ns,pa).call(this,s,o)))}
              </li>`)}
        </ul>`);return l`${M(this.actionError)}${e}`}};ts=new WeakMap,ns=new WeakSet,pa=async function(e,r){confirm(i("Delete the chat \u201C{title}\u201D?",{title:r}))&&(await Be.delete(e),e===this.current&&this.emitEvent("pick"))},Bt.styles=[L,E`
      [aria-current="true"] {
        background: var(--_tint);
      }
      .empty {
        border: 0;
      }
    `],h([_()],Bt.prototype,"agent",2),h([_()],Bt.prototype,"current",2),Bt=h([S("agent-threads")],Bt);function vd(n){let t=(e,r)=>({entity:e,label:[r,"info"],isDraft:!0});if("drafted"in n)return t(n.drafted,i("Draft"));if("submitted"in n)return t(n.submitted,i("In review"));if("added_to_workstream"in n){let{entity:e,workstream:r}=n.added_to_workstream;return t(e,i("In {workstream}",{workstream:r}))}if("commented"in n)return{entity:n.commented.entity,label:[i("Commented"),"plain"]};if("published"in n)return{entity:n.published,label:[i("Published"),"good"]};if("changed"in n)return{entity:n.changed,label:[i("Changed"),"good"]}}function rs(n){let t=n.flatMap(r=>vd(r)??[]),e=r=>`${r.label[1]==="plain"?"comment":"state"} ${r.entity.id}`;return[...new Map(t.map(r=>[e(r),r])).values()]}function hn(n,t=[]){let e=({entity:s,label:o,isDraft:a})=>{let d=a?ne.draftUrl?.replace("{id}",encodeURIComponent(s.id)):void 0,c=a&&t.find(u=>u.entity.id===s.id)?.left_because;return l`<li>
      <div class="line">
        ${V("file")}${sn(d??s.link,s.title)}
        ${B(c?[i("Left as a draft"),"warn"]:o)}
      </div>
      ${c?l`<small>${_e(c)}</small>`:m}
    </li>`},r=rs(n);return r.length?l`<ul class="unstyled stack tight">
        ${r.map(e)}
      </ul>`:m}function fn(n=[]){if(!n.length)return m;let t=n.map(({label:e,target:r,reason:s})=>l`<li>
        ${e}${r&&!e.includes(r)?` (${r})`:m}
        <div class="muted">${_e(s)}</div>
      </li>`);return l`<div class="note warn not-done" role="status">
    <strong>${i("Not done")}</strong>
    <ul class="unstyled stack tight">
      ${t}
    </ul>
  </div>`}function ss(n,t){if(!n.reason||be(n))return m;let e=n.status==="stopped"&&n.reason.cause!=="writing_off",r=n.status==="failed"?"bad":e?"plain":"warn";return I(r,_e(n.reason.message),t)}var bd={chat:i("Chat"),schedule:i("On schedule"),by_hand:i("By hand"),event:i("Event"),endpoint:i("Endpoint"),send_to:i("Send to\u2026"),drop:i("Drop"),agent_result:i("Another agent's result"),delegation:i("Delegation"),follow_up:i("Follow-up"),approval:i("Accepted proposal"),edit:i("Edited proposal"),call:i("Direct call")};function gn(n){if(n.task?.dry_run)return i("Dry run");let t=typeof n.origin=="string"?n.origin:Object.keys(n.origin)[0];return bd[t]}var ua=90;function yn(n){let t=Array.from(n.task?.name??(n.message||gn(n)));return t.slice(0,ua).join("")+(t.length>ua?"\u2026":"")}var is=({started_at:n,finished_at:t})=>n&&t?Date.parse(t)-Date.parse(n):void 0,os=({usage:n})=>n.input_tokens+n.output_tokens;var Ri={report:i("Report"),drafts:i("Drafts"),comments:i("Comments on content"),answer:i("Answer only")},as={review:i("Submit for review"),drafts:i("Leave as drafts"),workstream:i("Into a workstream")},Pi={always:i("After every run"),something_to_report:i("When there is something to report")},ir=i("Only when run by hand");function Di(n){return n==="admins"?i("Admins"):"person"in n?f.getUserName(n.person):i("Every {role}",{role:We(ne.roles,n.role)??n.role})}function $d(n){return n?[...[...(n.people??[]).map(Di),...n.emails??[]],...n.slack?["Slack"]:[]].join(", ")||i("Only in the admin"):i("The agent's recipients, or else the owner")}function ha(n,t){let{drafts:e="review",result:r="report",agent:s=Z}=n,o=typeof e=="string"?as[e]:`${as.workstream}: ${e.workstream}`;return Ee([[i("Instruction"),l`<span class="text">${Ie(n.instruction)}</span>`],[i("When"),t?`${t} (${f.session.zone})`:ir],[i("Agent"),f.getAgentName(s)],[i("Result"),Ri[r]],[i("Where drafts go"),r==="drafts"&&o],[i("Publishing"),n.publishes&&i("May publish without review")],[i("Checks first"),Ie(n.precheck)],[i("Send to"),$d(n.recipients)],[i("Send when"),Pi[n.send_when??"always"]],[i("State"),n.paused&&i("Paused")]])}async function ls({newWebhook:n,...t}){return n?{...t,slack:(await Q.addWebhook(n)).id}:t}function wd(n,t){return n.slack?Nt(i("Slack webhook"),P(i("Stop sending to Slack"),()=>t({...n,slack:null}))):ee(i("Slack webhook"),n.newWebhook??"",e=>t({...n,newWebhook:e}),{type:"url",name:"url"})}function ds(n,t){let{user:e,may_administer:r,has_mail:s,has_slack:o}=f.session,{people:a=[],emails:d,slack:c}=n,u=C=>JSON.stringify(C),y=[{person:e},"admins",...Object.keys(ne.roles).map(C=>({role:C})),...a],p=[...new Map(y.map(C=>[u(C),C])).values()],$=C=>{let U=a.filter(pe=>u(pe)!==u(C)),ie=pe=>t({...n,people:pe?[...U,C]:U});return Se(Di(C),U.length<a.length,ie,"segment")},b=Object.keys(ne.people).filter(C=>p.every(U=>u(U)!==u({person:C}))),T=z(i("Add a person"),"",[["","\u2014"],...b.map(C=>[C,f.getUserName(C)])],C=>t({...n,people:[...a,{person:C}]})),R=Lt(i("Other e-mail addresses"),d,C=>t({...n,emails:C}),{disabled:!r});return l`${Nt(i("People on the site"),p.map($))}
    <div class="columns">
      ${b.length?T:m}
      ${s&&r||d?.length?R:m}
      ${o&&r||c?wd(n,t):m}
    </div>`}var kd={none:ir,once:i("Once"),daily:i("Daily"),weekdays:i("On weekdays"),weekly:i("Weekly"),monthly:i("Monthly, on a date"),monthly_weekday:i("Monthly, on a weekday"),last_working_day:i("Monthly, on the last working day")},xd=[["1",i("First")],["2",i("Second")],["3",i("Third")],["4",i("Fourth")],["-1",i("Last")]],Li=[1,2,3,4,5,6,7],Ad=864e5,Sd=150,_d=n=>n?.week?"monthly_weekday":n?.kind??"none";function Ed(n,t){let e=t?.time??"08:00",r={time:e,start:t?.start,until:t?.until};switch(n){case"none":return null;case"once":return{kind:n,time:e,date:new Date(Date.now()+Ad).toISOString().slice(0,10)};case"weekly":return{...r,kind:n,days:[1]};case"monthly":return{...r,kind:n,day:1};case"monthly_weekday":return{...r,kind:"monthly",week:1,weekday:1};default:return{...r,kind:n}}}function fa(n,t){let e=_d(n),r=z(i("Repeat"),e,ge(kd),p=>t(Ed(p,n)),{name:"schedule"});if(!n)return r;let s=p=>t({...n,...p}),o=(p,$)=>ee(p,n[$]??"",b=>s({[$]:b||void 0}),{type:"date",required:$==="date"}),a=n.days??[],d=p=>Se(wi(p,"short"),a.includes(p),$=>s({days:Li.filter(b=>b===p?$:a.includes(b))}),"segment"),c={once:o(i("Date"),"date"),monthly:Je(i("Day of the month"),n.day,p=>s({day:p??void 0}),{max:31,required:!0}),monthly_weekday:[z(i("Week"),String(n.week),xd,p=>s({week:Number(p)})),z(i("Day"),String(n.weekday),Li.map(p=>[String(p),wi(p,"long")]),p=>s({weekday:Number(p)}))]},u=Je(e==="weekly"?i("Weeks between runs"):i("Months between runs"),n.every,p=>s({every:p??void 0}),{placeholder:"1"}),y=l`<details>
    <summary>${i("Interval, start and end")}</summary>
    <div class="columns">
      ${e==="daily"||e==="weekdays"?m:u}
      ${o(i("From"),"start")} ${o(i("Until"),"until")}
    </div>
  </details>`;return l`<div class="columns">
      ${r} ${c[e]}
      ${ee(i("Time"),n.time,p=>s({time:p}),{type:"time",required:!0})}
    </div>
    ${e==="weekly"?Nt(i("Days"),Li.map(d)):m}
    ${e==="once"?m:y}
    <agent-next-runs .schedule=${n}></agent-next-runs>`}var cs,vn=class extends A{constructor(){super(...arguments);k(this,cs,new it(this,{args:()=>[this.schedule],task:async([e],{signal:r})=>(await new Promise(s=>setTimeout(s,Sd)),r.throwIfAborted(),e&&$e.previewSchedule(e))}))}renderContent(){let{status:e,error:r,value:s}=v(this,cs);return e===un.ERROR?I("warn",_e(Y.from(r).message)):l`<div class="next" role="status">
      ${s&&l`<strong>${s.words}</strong> <span class="muted">(${s.zone})</span>
          <ul class="unstyled row" aria-label=${i("Next runs")}>
            ${s.next_runs.map(o=>l`<li>${te(o)}</li>`)}
          </ul>
          ${s.next_runs.length?m:i("It would never run.")}`}
    </div>`}};cs=new WeakMap,vn.styles=[L,E`
      .next {
        min-height: 4.4em;
        padding: 0.7em 0.9em;
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      ul.row {
        gap: 0 1.6em;
        color: var(--_muted);
      }
    `],h([_({attribute:!1})],vn.prototype,"schedule",2),vn=h([S("agent-next-runs")],vn);var Td=({action:n,risk:t,schema:e})=>["run_checks","measure_performance"].includes(n)&&t==="read"&&!e.required?.length,ms,G,at,De,ga,ya,va,ba,ot=class extends A{constructor(){super(...arguments);k(this,G);this.initial={name:"",instruction:""};this.label=i("Save");k(this,ms,new W(this,Q.listTools))}focus(){this.updateComplete.then(()=>this.findElement("input")?.focus())}renderContent(){let e=fa(v(this,G,at).schedule??null,r=>x(this,G,De).call(this,{schedule:r}));return l`<form
      class="stack"
      aria-busy=${this.isBusy}
      @submit=${this.createSubmitHandler(()=>x(this,G,ga).call(this))}
    >
      ${K(i("What to do"),x(this,G,ya).call(this))}
      ${K(i("When"),e)}
      ${K(i("Delivery"),x(this,G,ba).call(this))} ${M(this.actionError)}
      <div class="row"><button class="primary">${this.label}</button><slot></slot></div>
    </form>`}};ms=new WeakMap,G=new WeakSet,at=function(){return this.editedForm??this.initial},De=function(e){this.editedForm||this.emitEvent("edit"),this.editedForm={...v(this,G,at),...e}},ga=async function(){let{recipients:e}=v(this,G,at);e&&(this.editedForm={...v(this,G,at),recipients:await ls(e)}),await this.save?.(v(this,G,at))},ya=function(){let{name:e,instruction:r,agent:s=Z,result:o="report",drafts:a="review",publishes:d=!1}=v(this,G,at),c=oe(f.session.limits.instruction_chars),u=typeof a=="string"?a:"workstream",y=l`${z(i("Where drafts go"),u,ge(as),p=>x(this,G,De).call(this,{drafts:p==="workstream"?{workstream:""}:p}),{name:"drafts"})}
    ${typeof a=="string"?m:ee(i("Workstream"),a.workstream,p=>x(this,G,De).call(this,{drafts:{workstream:p}}),{required:!0})}`;return l`<div class="columns">
        ${ee(i("Name"),e,p=>x(this,G,De).call(this,{name:p}),{name:"name",required:!0})}
        ${z(i("Agent"),s,f.agents.map(p=>[p.id,p.form.name]),p=>x(this,G,De).call(this,{agent:p}),{name:"agent"})}
      </div>
      ${ee(i("Instruction"),r,p=>x(this,G,De).call(this,{instruction:p}),{name:"instruction",required:!0,rows:4,hint:i("Plain language, up to {most} characters. The agent's own instructions still apply.",{most:c})})}
      <div class="columns">
        ${z(i("Result"),o,ge(Ri),p=>x(this,G,De).call(this,{result:p,publishes:!1}),{name:"result"})}
        ${o==="drafts"?y:m} ${x(this,G,va).call(this)}
      </div>
      ${o==="drafts"?Se(i("This task may publish, where an admin allows the agent to"),d,p=>x(this,G,De).call(this,{publishes:p})):m}`},va=function(){let{precheck:e}=v(this,G,at),r=(v(this,ms).value??[]).filter(Td).map(({name:o})=>[o,Te(o)]);if(!r.length&&!e)return m;let s=o=>x(this,G,De).call(this,{precheck:o?{tool:o}:null});return z(i("Checks first"),e?.tool??"",[["",i("Nothing")],...r],s,{name:"precheck"})},ba=function(){let{recipients:e,send_when:r="always"}=v(this,G,at),s=[["usual",i("The agent's recipients, or else the owner")],["own",i("Those chosen here, or nobody")]];return l`<div class="columns">
        ${z(i("Send to"),e?"own":"usual",s,o=>x(this,G,De).call(this,{recipients:o==="own"?{}:null}),{name:"recipients"})}
        ${z(i("Send when"),r,ge(Pi),o=>x(this,G,De).call(this,{send_when:o}))}
      </div>
      ${e?ds(e,o=>x(this,G,De).call(this,{recipients:o})):m}`},ot.styles=[L,E`
      :host([flat]) .box {
        padding: 1em 0 0;
        border-width: 1px 0 0;
        border-radius: 0;
      }
    `],h([_({attribute:!1})],ot.prototype,"initial",2),h([_({attribute:!1})],ot.prototype,"save",2),h([_()],ot.prototype,"label",2),h([D()],ot.prototype,"editedForm",2),ot=h([S("agent-task-form")],ot);var Cd=new Set(["op","id","revision","key","kind","type","module","span"]),Rd=70;function Ni(n,t,e=""){let r=n;return Object.entries(r).flatMap(([s,o])=>{let a=s==="value"&&typeof r.key=="string"?r.key:s,d=Array.isArray(n)?`${e} ${Number(s)+1}`:Te(a),c=y=>{r[s]=y,t()};if(o===null||Cd.has(s))return[];if(typeof o=="object")return Fr(o)?[]:Ni(o,t,d);if(typeof o=="boolean")return Se(d,o,c);if(typeof o=="number")return ee(d,String(o),y=>c(Number(y)),{type:"number",step:"any",required:!0});let u=o;return ee(d,u,c,{rows:u.length>Rd||u.includes(`
`)?4:1})})}var $a={off:i("Off"),ask:i("Ask"),allow:i("Allow")},ps={off:0,ask:1,allow:2},Pd={read_content:i("Read content, media and settings"),run_checks:i("Run review checks"),read_analytics:i("Read analytics"),measure_performance:i("Measure performance"),guide:i("Guide and navigate"),draft_content:i("Draft content"),assist_text:i("Rewrite and translate text"),submit_for_review:i("Submit for review"),comment:i("Comment on content"),publish:i("Publish"),send_results:i("Send results"),manage_tasks:i("Manage tasks"),set_up:i("Help with setup"),specialists:i("Create and use specialists"),checklists:i("Keep checklists")},Dd={read:i("Reading"),draft:i("Drafting"),propose:i("Proposing changes to a person"),live:i("Changing the live site"),outside:i("Modules and outside services")};function wa(n){return[...Map.groupBy(n,t=>t.action)].map(([t,e])=>{let r=e.some(a=>a.risk==="live"&&!a.proposes),s=r?"live":e.some(a=>a.third_party)?"outside":e.some(a=>a.proposes)?"propose":e.some(a=>a.risk==="draft")?"draft":"read",o=Te(t.replace(/@\w+$/,"").replace("__",": "));return{key:t,name:We(Pd,t)??o,tools:e,category:s,isLive:r}})}var us=(n,{key:t,category:e})=>We(n.actions??{},t)??(e==="live"||e==="outside"?"off":"allow");function ka(n,{form:t,stored:e,parent:r},s){let o=c=>{let u=c.isLive&&!f.session.may_administer?e:r,y=Math.max(ps[us(e,c)],u?ps[us(u,c)]:ps.allow),p=([$,b])=>l`<label class="segment">
        <input
          type="radio"
          name="action-${c.key}"
          .checked=${rt(us(t,c)===$)}
          ?disabled=${ps[$]>y}
          @change=${()=>s({...t.actions,[c.key]:$})}
        />${b}
      </label>`;return l`<div class="action" role="radiogroup" aria-label=${c.name}>
      <div>
        ${c.name} ${c.isLive?B([i("Admins only"),"warn"]):m}
        <small>${c.tools.map($=>$.name).join(", ")}</small>
      </div>
      <div class="line">${ge($a).map(p)}</div>
    </div>`},a=wa(n),d=ge(Dd).map(([c,u])=>{let y=a.filter(p=>p.category===c).map(o);return y.length?l`<fieldset>
          <legend>${u}</legend>
          ${y}
        </fieldset>`:m});return l`<p class="muted">
      ${i("Ask turns each call into a card for a person. An agent never exceeds its role, or the people it works for.")}
    </p>
    ${d}`}var xa=E`
  .action {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.4em 1em;
    padding: 0.55em 0;
    border-top: 1px solid var(--_line);
  }
  .action > :first-child {
    flex: 1 1 14em;
  }
  .action small {
    display: block;
  }
  .action .line {
    gap: 0.25em;
  }
`,hs,or=class extends A{constructor(){super(...arguments);this.form={name:""};k(this,hs,new W(this,Q.listTools))}renderContent(){let e=r=>{let s=us(this.form,r);return s==="off"||r.key==="specialists"?[]:s==="ask"?`${r.name} (${$a.ask})`:r.name};return v(this,hs).render(r=>l`<p>${wa(r).flatMap(e).join(" \xB7 ")}</p>`)}};hs=new WeakMap,h([_({attribute:!1})],or.prototype,"form",2),or=h([S("agent-allowed")],or);var Ld=0,Aa=0;function fs(n){if(++Ld%10==0&&Date.now()-Aa>=50){Aa=Date.now(),setTimeout(n,0);return}let{port1:t,port2:e}=new MessageChannel;t.onmessage=()=>{t.close(),n()},e.postMessage(void 0)}var bn=class n{diff(t,e,r={}){let s;typeof r=="function"?(s=r,r={}):"callback"in r&&(s=r.callback);let o=this.castInput(t,r),a=this.castInput(e,r),d=this.removeEmpty(this.tokenize(o,r)),c=this.removeEmpty(this.tokenize(a,r));return this.diffWithOptionsObj(d,c,r,s)}diffWithOptionsObj(t,e,r,s){var o;let a=J=>{let he=[];for(let w=J;w;){let O=w.previousComponent;delete w.previousComponent,he.push(w),w=O}he.reverse(),b&&(he=this.expandDiscarded(he,b,r));let g=this.buildValues(he,e,t);if(g=this.postProcess(g,r),s){fs(function(){s(g)});return}else return g},d=1,c=t.length+e.length;r.maxEditLength!=null&&(c=Math.min(c,r.maxEditLength));let u=(o=r.timeout)!==null&&o!==void 0?o:1/0,y=Date.now()+u,p=t.map(J=>this.normalizeToken(J,r)),$=e.map(J=>this.normalizeToken(J,r)),b=this.buildDiscardPlan(t,e,p,$,r),T=b?b.discard.oldSkNorm:p,R=b?b.discard.newSkNorm:$,C=R.length,U=T.length;if(b&&(c-=b.discard.discardedOld+b.discard.discardedNew),c<0){s&&fs(function(){s(void 0)});return}let ie={oldPos:-1,lastComponent:void 0},pe=this.extractCommon(ie,R,T,0,r);if(ie.oldPos+1>=U&&pe+1>=C)return a(ie.lastComponent);let ue=C+1,Ne=new Array(U+C+3);Ne[ue]=ie;let Me=-1/0,Ue=1/0;ie.oldPos+1>=U&&(Ue=-1),pe+1>=C&&(Me=1);let St=()=>{for(let J=Math.max(Me,-d);J<=Math.min(Ue,d);J+=2){let he,g=Ne[ue+J-1],w=Ne[ue+J+1];g&&(Ne[ue+J-1]=void 0);let O=w&&w.oldPos-J<C,se=g&&g.oldPos+1<U;if(!O&&!se){Ne[ue+J]=void 0;continue}if(!se||O&&g.oldPos<w.oldPos?he=this.addToPath(w,!0,!1,0,r):he=this.addToPath(g,!1,!0,1,r),pe=this.extractCommon(he,R,T,J,r),he.oldPos+1>=U&&pe+1>=C)return a(he.lastComponent)||!0;Ne[ue+J]=he,he.oldPos+1>=U&&(Ue=Math.min(Ue,J-1)),pe+1>=C&&(Me=Math.max(Me,J+1))}d++};if(s)(function J(){fs(function(){if(d>c||Date.now()>y)return s(void 0);St()||J()})})();else for(;d<=c&&Date.now()<=y;){let J=St();if(J)return J}}addToPath(t,e,r,s,o){let a=t.lastComponent;return a&&!o.oneChangePerToken&&a.added===e&&a.removed===r?{oldPos:t.oldPos+s,lastComponent:{count:a.count+1,added:e,removed:r,previousComponent:a.previousComponent}}:{oldPos:t.oldPos+s,lastComponent:{count:1,added:e,removed:r,previousComponent:a}}}extractCommon(t,e,r,s,o){let a=e.length,d=r.length,c=t.oldPos,u=c-s,y=0;for(;u+1<a&&c+1<d&&this.equals(r[c+1],e[u+1],o);)u++,c++,y++,o.oneChangePerToken&&(t.lastComponent={count:1,previousComponent:t.lastComponent,added:!1,removed:!1});return y&&!o.oneChangePerToken&&(t.lastComponent={count:y,previousComponent:t.lastComponent,added:!1,removed:!1}),t.oldPos=c,u}equals(t,e,r){return r.comparator?r.comparator(t,e):t===e}normalizeToken(t,e){return e.ignoreCase&&typeof t=="string"?t.toLowerCase():t}buildDiscardPlan(t,e,r,s,o){if(o.comparator||this.equals!==n.prototype.equals)return;let a=Math.min(r.length,s.length),d=0;for(;d<a&&r[d]===s[d];)d++;let c=new Set;for(let b=d;b<r.length;b++)c.add(r[b]);let u=new Set;for(let b=d;b<s.length;b++)u.add(s[b]);function y(b,T){let R=[],C=[];for(let U=d;U<b.length;U++)!Number.isNaN(b[U])&&T.has(b[U])&&(R.push(b[U]),C.push(U));return{skNorm:R,skToOrig:C}}let p=y(r,u),$=y(s,c);return{prefixLen:d,discard:{oldSkNorm:p.skNorm,newSkNorm:$.skNorm,oldSkToOrig:p.skToOrig,newSkToOrig:$.skToOrig,discardedOld:r.length-d-p.skNorm.length,discardedNew:s.length-d-$.skNorm.length}}}expandDiscarded(t,e,r){let{prefixLen:s,discard:o}=e,a=s+o.discardedOld+o.oldSkNorm.length,d=s+o.discardedNew+o.newSkNorm.length,c=[];function u(T,R,C){if(r.oneChangePerToken)for(let U=0;U<T;U++)c.push({added:R,removed:C,count:1});else T&&c.push({added:R,removed:C,count:T})}u(s,!1,!1);let y=0,p=0,$=s,b=s;for(let T of t)if(T.added)p+=T.count;else if(T.removed)y+=T.count;else{let R=0;for(let C=0;C<T.count;C++){let U=o.oldSkToOrig[y++],ie=o.newSkToOrig[p++];(U!==$||ie!==b)&&(u(R,!1,!1),R=0,u(U-$,!1,!0),u(ie-b,!0,!1)),R++,$=U+1,b=ie+1}u(R,!1,!1)}return u(a-$,!1,!0),u(d-b,!0,!1),c}removeEmpty(t){let e=[];for(let r=0;r<t.length;r++)t[r]&&e.push(t[r]);return e}castInput(t,e){return t}tokenize(t,e){return Array.from(t)}join(t){return t.join("")}postProcess(t,e){return t}get useLongestToken(){return!1}buildValues(t,e,r){let s=t.length,o=0,a=0,d=0;for(;o<s;o++){let c=t[o];if(c.removed)c.value=this.join(r.slice(d,d+c.count)),d+=c.count;else{if(!c.added&&this.useLongestToken){let u=e.slice(a,a+c.count);u=u.map(function(y,p){let $=r[d+p];return $.length>y.length?$:y}),c.value=this.join(u)}else c.value=this.join(e.slice(a,a+c.count));a+=c.count,c.added||(d+=c.count)}}return t}};function Oi(n,t){let e;for(e=0;e<n.length&&e<t.length;e++)if(n[e]!=t[e])return n.slice(0,e);return n.slice(0,e)}function Ii(n,t){let e;if(!n||!t||n[n.length-1]!=t[t.length-1])return"";for(e=0;e<n.length&&e<t.length;e++)if(n[n.length-(e+1)]!=t[t.length-(e+1)])return n.slice(-e);return n.slice(-e)}function gs(n,t,e){if(n.slice(0,t.length)!=t)throw Error(`string ${JSON.stringify(n)} doesn't start with prefix ${JSON.stringify(t)}; this is a bug`);return e+n.slice(t.length)}function ys(n,t,e){if(!t)return n+e;if(n.slice(-t.length)!=t)throw Error(`string ${JSON.stringify(n)} doesn't end with suffix ${JSON.stringify(t)}; this is a bug`);return n.slice(0,-t.length)+e}function $n(n,t){return gs(n,t,"")}function ar(n,t){return ys(n,t,"")}function Mi(n,t){return t.slice(0,Nd(n,t))}function Nd(n,t){let e=0;n.length>t.length&&(e=n.length-t.length);let r=t.length;n.length<t.length&&(r=n.length);let s=Array(r),o=0;s[0]=0;for(let a=1;a<r;a++){for(t[a]==t[o]?s[a]=s[o]:s[a]=o;o>0&&t[a]!=t[o];)o=s[o];t[a]==t[o]&&o++}o=0;for(let a=e;a<n.length;a++){for(;o>0&&n[a]!=t[o];)o=s[o];n[a]==t[o]&&o++}return o}function Ui(n,t){let e=[];for(let r of Array.from(t.segment(n))){let s=r.segment;e.length&&/\s/.test(e[e.length-1])&&/\s/.test(s)?e[e.length-1]+=s:e.push(s)}return e}function vs(n,t){if(t)return wn(n,t)[1];let e;for(e=n.length-1;e>=0&&n[e].match(/\s/);e--);return n.substring(e+1)}function gt(n,t){if(t)return wn(n,t)[0];let e=n.match(/^\s*/);return e?e[0]:""}function wn(n,t){if(!t)return[gt(n),vs(n)];if(t.resolvedOptions().granularity!="word")throw new Error('The segmenter passed must have a granularity of "word"');let e=Ui(n,t),r=e[0],s=e[e.length-1],o=/\s/.test(r)?r:"",a=/\s/.test(s)?s:"";return[o,a]}var bs="a-zA-Z0-9_\\u{AD}\\u{C0}-\\u{D6}\\u{D8}-\\u{F6}\\u{F8}-\\u{2C6}\\u{2C8}-\\u{2D7}\\u{2DE}-\\u{2FF}\\u{1E00}-\\u{1EFF}",Od=new RegExp(`[${bs}]+|\\s+|[^${bs}]`,"ug"),Fi=class extends bn{normalizeToken(t,e){return super.normalizeToken(t,e).trim()}tokenize(t,e={}){let r;if(e.intlSegmenter){let a=e.intlSegmenter;if(a.resolvedOptions().granularity!="word")throw new Error('The segmenter passed must have a granularity of "word"');r=Ui(t,a)}else r=t.match(Od)||[];let s=[],o=null;return r.forEach(a=>{/\s/.test(a)?o==null?s.push(a):s.push(s.pop()+a):o!=null&&/\s/.test(o)?s[s.length-1]==o?s.push(s.pop()+a):s.push(o+a):s.push(a),o=a}),s}join(t){return t.map((e,r)=>r==0?e:e.replace(/^\s+/,"")).join("")}postProcess(t,e){if(!t.length)return t;if(!e.oneChangePerToken)return Sa(t,e.intlSegmenter),t;let r=[],s=[t.shift()];for(let a of t)a.added==s[0].added&&a.removed==s[0].removed?s.push(a):(r.push({added:s[0].added,removed:s[0].removed,value:this.join(s.map(d=>d.value)),count:s.length}),s=[a]);r.push({added:s[0].added,removed:s[0].removed,value:this.join(s.map(a=>a.value)),count:s.length}),Sa(r,e.intlSegmenter);let o=[];for(let a of r)for(let[d,c]of this.tokenize(a.value,e).entries())o.push({added:a.added,removed:a.removed,value:d==0?c:c.substring(gt(c,e.intlSegmenter).length),count:1});return o}},Id=new Fi;function Sa(n,t){let e=null,r=null,s=null;n.forEach(o=>{o.added?r=o:o.removed?s=o:((r||s)&&_a(e,s,r,o,t),e=o,r=null,s=null)}),(r||s)&&_a(e,s,r,null,t)}function _a(n,t,e,r,s){if(t&&e){let[o,a]=wn(t.value,s),[d,c]=wn(e.value,s);if(n){let u=Oi(o,d);n.value=ys(n.value,d,u),t.value=$n(t.value,u),e.value=$n(e.value,u)}if(r){let u=Ii(a,c);r.value=gs(r.value,c,u),t.value=ar(t.value,u),e.value=ar(e.value,u)}}else if(e){if(n){let o=gt(e.value,s);e.value=e.value.substring(o.length)}if(r){let o=gt(r.value,s);r.value=r.value.substring(o.length)}}else if(n&&r){let o=gt(r.value,s),[a,d]=wn(t.value,s),c=Oi(o,a);t.value=$n(t.value,c);let u=Ii($n(o,c),d);t.value=ar(t.value,u),r.value=gs(r.value,o,u),n.value=ys(n.value,o,o.slice(0,o.length-u.length))}else if(r){let o=gt(r.value,s),a=vs(t.value,s),d=Mi(a,o);t.value=ar(t.value,d)}else if(n){let o=vs(n.value,s),a=gt(t.value,s),d=Mi(o,a);t.value=$n(t.value,d)}}var Bi=class extends bn{tokenize(t){let e=new RegExp(`(\\r?\\n)|[${bs}]+|[^\\S\\n\\r]+|[^${bs}]`,"ug");return t.match(e)||[]}},Ea=new Bi;function ji(n,t,e){return Ea.diff(n,t,e)}var Md=400,Ta=32,qi=n=>l`<del>${n}</del>`,Hi=n=>l`<ins>${n}</ins>`;function Ud(n,t){if(n.startsWith(`
`)&&t.startsWith(`
`)&&(n=n.slice(1),t=t.slice(1)),n.endsWith(`
`)&&t.endsWith(`
`)&&(n=n.slice(0,-1),t=t.slice(0,-1)),!n||!t)return n?qi(n):t?Hi(t):i("Empty");let r=n.length<=Ta&&t.length<=Ta?void 0:ji(n,t,{maxEditLength:Md});return r?r.map(s=>s.added?Hi(s.value):s.removed?qi(s.value):s.value):[qi(n)," \u2192 ",Hi(t)]}function jt(n,t=Te){let e=({field:r,before:s,after:o})=>[t(r),l`<span class="text">${Ud(Ie(s),Ie(o))}</span>`];return Ur([n],()=>Ee(n.map(e)))}var $s=E`
  ins,
  del {
    padding: 0.08em 0.15em;
    border-radius: 3px;
    box-decoration-break: clone;
  }
  ins {
    background: color-mix(in srgb, var(--_good) 14%, var(--_surface));
    color: var(--_good);
    text-decoration: none;
  }
  del {
    background: color-mix(in srgb, var(--_bad) 11%, var(--_surface));
    color: var(--_bad);
  }
`;var ws,yt=class extends A{constructor(){super(...arguments);this.details={};this.label="";this.isNarrow=!1;k(this,ws,({target:e})=>{let{html:r,page:s,block_types:o}=this.details,a=ne.previewUrl?new URL(ne.previewUrl,location.href).origin:"*",d={type:"site-agent:preview",html:r,page:s,block_types:o};e.contentWindow?.postMessage(d,a)})}renderContent(){let{previewUrl:e,api:r}=ne;return l`<div class="row spread">
        <small>${i("Preview")}</small>
        ${Se(i("Phone width"),this.isNarrow,s=>this.isNarrow=s)}
      </div>
      <iframe
        class=${this.isNarrow?"narrow":""}
        title=${i("Preview: {title}",{title:this.label})}
        sandbox=${e?"allow-scripts allow-same-origin":"allow-scripts"}
        src=${e??`${r.replace(/\/$/,"")}/agent-preview.html`}
        @load=${v(this,ws)}
      ></iframe>`}};ws=new WeakMap,yt.styles=[L,E`
      :host {
        overflow: hidden;
        border: 1px solid var(--_line);
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      .row {
        padding: 0.35em 0.8em;
        border-bottom: 1px solid var(--_line);
      }
      iframe {
        display: block;
        width: 100%;
        height: 28em;
        zoom: 0.75;
        margin: auto;
        border: 0;
        background: #fff;
        color-scheme: light;
      }
      .narrow {
        max-width: 375px;
      }
    `],h([_({attribute:!1})],yt.prototype,"details",2),h([_()],yt.prototype,"label",2),h([D()],yt.prototype,"isNarrow",2),yt=h([S("agent-page-preview")],yt);var Ca=(n=[])=>n.length?l`<ul>
        ${n.map(t=>l`<li>${t}</li>`)}
      </ul>`:m;function Fd({preview:n}){let{action:t,form:e,when:r}=n.details;return l`${ha(e,r)}${t==="change"?l`<hr />
          ${jt(n.changes)}`:m}`}function Bd({preview:n}){let{parent:t,form:e}=n.details;return Ee([[i("Description"),Ie(e.description)],[i("Instructions"),l`<span class="text">${Ie(e.instructions)}</span>`],[i("Works for"),f.getAgentName(t)],[i("Role"),e.role],[i("Actions"),l`<agent-allowed .form=${e}></agent-allowed>`]])}function jd({preview:n}){let t=n.details,e=({name:r,version:s,capabilities:o})=>l`<strong>${r}</strong> <small>${s}</small>${Ca(o)}`;return Ee([[i("Installs"),e(t.package)],...t.dependencies.map(r=>[i("Also needs"),e(r)])])}function qd({preview:n}){let{labels:t={}}=n.details??{};return jt(n.changes,e=>We(t,e)??e)}function Hd({id:n,preview:t}){let e=t.details??{},r=l`<agent-page-preview
    .details=${e}
    label=${t.title}
  ></agent-page-preview>`;return l`${e.html?Fe(n,r):m}${Ca(e.notes)}${jt(t.changes)}`}function Wd({preview:n,arguments:t}){if(n.changes.length)return jt(n.changes);let e=Object.entries(on(t)??{});return Ee(e.map(([r,s])=>[Te(r),l`<span class="text">${Ie(s)}</span>`]))}var zd={task:Fd,specialist:Bd,install:jd,settings:qd,page:Hd},Vd=["task","specialist","install"],ks=({tool:n,preview:{kind:t}})=>Vd.includes(t)&&n!==`propose_${t}`?"":t,Ra=n=>(We(zd,ks(n))??Wd)(n),xs=n=>ks(n)==="task"?n.preview.details:void 0;function Pa(n){return ks(n)==="specialist"?i("Create specialist"):ks(n)==="install"?i("Install"):xs(n)?.action==="create"?i("Create task"):i("Apply")}var Da={expired:i("This expired before anyone decided. Ask again for a new one."),stale:i("What this was made for has changed since, so it cannot be applied. Ask again for a new one."),superseded:i("A newer proposal has taken its place."),cancelled:i("It built on a proposal that was not applied.")},Gd=5e3,kn,As,Ss,Ce,Wi,zi,La,Na,Oa,qt=class extends A{constructor(){super(...arguments);k(this,Ce);k(this,kn);k(this,As,new W(this,async()=>this.proposal?.status!=="pending"||ze.canAccept(this.proposal.id),()=>[this.proposal?.id]));k(this,Ss,new it(this,{args:()=>[this.proposal?.status==="applied"&&this.proposal.ending?.run],task:async([e])=>e?ve.get(e):void 0}))}disconnectedCallback(){super.disconnectedCallback(),clearTimeout(v(this,kn))}willUpdate(e){let r=e.get("proposal");r&&r.id!==this.proposal?.id&&(this.editedArguments=void 0,this.actionError=void 0)}updated(e){let r=this.proposal;if(!e.has("proposal")||!r||(clearTimeout(v(this,kn)),r.status!=="pending"&&r.status!=="applying"))return;let s=r.status==="pending"?Date.parse(r.expires_at)-Date.now():0;ce(this,kn,setTimeout(Dt,Math.min(Math.max(s,Gd),2**31-1)))}renderContent(){let e=this.proposal;if(!e)return m;let{status:r,preview:s,ending:o}=e,a=r==="pending",d=Da[r]??(e.problem&&_e(e.problem)),c=v(this,Ss).value,u=c?.id===o?.run?c?.result:void 0,y=a&&this.editedArguments&&x(this,Ce,Oa).call(this,e,this.editedArguments);return l`<article
      class="box stack"
      tabindex="-1"
      aria-label=${s.title}
      aria-busy=${this.isBusy}
    >
      <header class="line spread">
        <h3>${ut(s.title)}</h3>
        <span role="status"
          >${B(u?.not_done.length?Kn:Qn[r])}</span
        >
      </header>
      ${y||l`${Ra(e)} ${fn(u?.not_done)}
        ${hn(o?.effects??[],u?.drafts)}
        ${a&&e.untrusted?I("warn",i("The agent had read text that others can write. Check that this is what you asked for.")):m}
        ${this.actionError&&!Da[r]?M(this.actionError):d?I(r==="failed"?"bad":"plain",d):m}
        ${a?x(this,Ce,La).call(this,e):m}
        ${x(this,Ce,Na).call(this,e)}`}
    </article>`}};kn=new WeakMap,As=new WeakMap,Ss=new WeakMap,Ce=new WeakSet,Wi=function(e){this.proposal=e,this.editedArguments=void 0,this.emitEvent("decided",e),x(this,Ce,zi).call(this)},zi=function(){this.findElement("article")?.focus({preventScroll:!0})},La=function(e){let{user:r,may_administer:s}=f.session,o=$=>()=>this.runAction(async()=>x(this,Ce,Wi).call(this,await ze.decide(e.id,$)));if(e.owner!==r&&!(e.sent_to_admins&&s))return I("plain",i("This waits for {person}.",{person:f.getUserName(e.owner)}));let a=()=>{this.editedArguments=on(e.arguments),this.actionError=void 0,this.updateComplete.then(()=>this.findElement("agent-task-form, textarea, input, button")?.focus())},d=xs(e)?.action,c=!d||d==="create"||d==="change",u=s?i("{person} asks for an admin's approval.",{person:f.getUserName(e.owner)}):i("The admins have been asked."),y=!s&&!e.sent_to_admins,p=$=>l`${e.sent_to_admins?I("info",u):m}
        ${$||e.sent_to_admins?m:l`<p class="muted">${i("You lack the permission to apply this.")}</p>`}
        <div class="row">
          ${$?P(Pa(e),o("accept"),"primary"):m}
          ${y&&(!$||this.actionError)?P(i("Ask an admin"),o("ask-an-admin"),$?"":"primary"):m}
          ${c?P(i("Edit"),a):m}
          ${P(i("Decline"),o("decline"))}
        </div>`;return v(this,As).render(p)},Na=function({status:e,agent:r,expires_at:s,ending:o,why:a,tool:d,arguments:c}){let u=e==="pending"?i("Expires {time}",{time:te(s)}):[o?.by&&f.getUserName(o.by),te(o?.at)].filter(Boolean).join(", ");return l`<details>
      <summary><small>${i("Details")} · ${u}</small></summary>
      <div class="stack tight">
        <p class="muted">
          ${i("Proposed by {agent}.",{agent:f.getAgentName(r)})} ${_e(a)}
        </p>
        <pre>${d} ${Ut(c)}</pre>
        ${o?.run&&o.by===f.session.user?l`<a href=${N("runs",o.run)}>${i("Open the run that applied it")}</a>`:m}
      </div>
    </details>`},Oa=function(e,r){let s=async d=>x(this,Ce,Wi).call(this,await ze.edit(e.id,d)),o=P(i("Cancel"),()=>{this.editedArguments=void 0,this.actionError=void 0,x(this,Ce,zi).call(this)}),a=xs(e);if(a){let{action:d,task:c,form:u}=a;return l`<agent-task-form
        flat
        .initial=${u}
        label=${i("Update the proposal")}
        .save=${y=>s({action:d,task:c,form:y})}
        >${o}</agent-task-form
      >`}return l`<form
      class="stack"
      @submit=${this.createSubmitHandler(()=>s(r))}
    >
      ${Ni(r,()=>this.requestUpdate())} ${M(this.actionError)}
      <div class="row">
        <button class="primary">${i("Update the proposal")}</button>${o}
      </div>
    </form>`},qt.styles=[L,$s,E`
      :host {
        container-type: inline-size;
      }
      @container (width < 24em) {
        dl.facts > div {
          grid-template-columns: minmax(0, 1fr);
          gap: 0;
        }
      }
      p.loading {
        padding: 0.45em 0;
        text-align: start;
      }
      article.box {
        gap: 0.85em;
        box-shadow: 0 1px 3px #0000000d;
      }
      header.line {
        align-items: start;
      }
      header > span {
        flex: none;
      }
      ul:not(.unstyled) {
        margin: 0;
        padding-inline-start: 1.2em;
      }
      hr {
        width: 100%;
        margin: 0;
        border: 0;
        border-top: 1px solid var(--_line);
      }
    `],h([_({attribute:!1})],qt.prototype,"proposal",2),h([D()],qt.prototype,"editedArguments",2),qt=h([S("agent-card")],qt);var Ia=45e3,Ma=l`<span class="spinner"></span>`;function Jd(n){if("id"in n)return n.html?Mt(n.html):l`<p class="text">${n.text}</p>`;let{label:t,status:e,effects:r=[]}=n;if(!e)return l`<p class="line muted">${Ma}${t}</p>`;let s=Mr({status:e,effects:r}),[,o]=s;return l`<p class="line muted">
    ${V(o==="bad"||o==="warn"?"close":"check")}${t}
    ${o==="good"?m:B(s)}
  </p>`}var lr,xn,_s,Ua,Ht=class extends A{constructor(){super(...arguments);k(this,_s);k(this,lr);k(this,xn,0)}connectedCallback(){super.connectedCallback(),ce(this,lr,setInterval(()=>this.requestUpdate(),5e3))}disconnectedCallback(){super.disconnectedCallback(),clearInterval(v(this,lr))}willUpdate(){this.run?.held_until&&ce(this,xn,Date.parse(this.run.held_until))}renderContent(){return l`<div class="stack tight">
      ${this.stream?.parts.map(Jd)}${x(this,_s,Ua).call(this)}
    </div>`}};lr=new WeakMap,xn=new WeakMap,_s=new WeakSet,Ua=function(){let{stream:e,run:r}=this;if(e?.isDisconnected)return I("warn",i("The connection is lost. Reconnecting\u2026"));let s=r&&rn(r);if(s&&r.reason&&Date.now()-v(this,xn)<=Ia){let d=i("It will be tried again on {time}.",{time:te(s)});return I("warn",l`${_e(r.reason.message)}<br />${d}`)}if(r?.held_until&&Date.parse(r.held_until)>Date.now())return I("plain",i("An hourly limit holds this until {time}.",{time:te(r.held_until)}));if(!e||e.isQueued)return l`<p class="line muted" role="status">
        ${V("clock")}${i("Waiting for its turn")}
      </p>`;if(Date.now()-Math.max(e.lastProgressAt,v(this,xn))>Ia){let d=te(new Date(e.lastProgressAt).toISOString());return I("warn",i("Nothing has happened since {time}. The model may be slow, or no worker is free. You can wait, or stop it.",{time:d}))}let o=e.parts.at(-1);return o&&("id"in o?!o.html:!o.status)?m:l`<p class="line muted" role="status">${Ma}${i("Working\u2026")}</p>`},Ht.styles=[L,E`
      .text {
        line-height: 1.6;
      }
      .stack:has(.note) .spinner {
        animation: none;
      }
    `],h([_({attribute:!1})],Ht.prototype,"run",2),h([_({attribute:!1,hasChanged:()=>!0})],Ht.prototype,"stream",2),Ht=h([S("agent-progress")],Ht);var Vi=(n,t)=>n.text?l`<div class="question stack tight">
        ${Ei(n)}${t}
        <p class="text">${n.text}</p>
      </div>`:m;function Yd({result:n}){let t=n.links?.map(({link:e,title:r})=>sn(e,i("Open {screen}",{screen:r}),"button"));return t?.length?l`<div class="row">${t}</div>`:m}function Fa(n,t,e){let r=t.sentMessages.get(n.id)??{text:n.message},s=t.stream?.run?.id===n.id?t.stream:void 0,o=e&&n.message?P(i("Try again"),()=>e(r)):m,a=n.tool_calls===1?i("1 step"):i("{count} steps",{count:n.tool_calls}),d=n.images&&!r.images?l`<small>${i("Images sent: {count}",{count:n.images})}</small>`:m,c=be(n)?l`<agent-progress .run=${n} .stream=${s}></agent-progress>`:l`${n.tool_calls?l`<a class="steps" href=${N("runs",n.id)}>${a}</a>`:m}
      ${n.answer?Mt(n.answer_html):m}
      ${fn(n.result.not_done)} ${hn(n.result.effects,n.result.drafts)}
      ${Yd(n)} ${ss(n,o)}`,u=ht(t.listProposals(n),y=>y.id,y=>l`<agent-card .proposal=${y}></agent-card>`);return l`${Vi(r,d)}
    <div class="answer stack">${c}${u}</div>`}var Ba=E`
  .question {
    justify-self: end;
    max-width: 85%;
    padding: 0.55em 0.95em;
    border-radius: calc(var(--_radius) * 2);
    background: var(--_tint);
  }
  .answer {
    gap: 0.7em;
  }
  .steps {
    justify-self: start;
    color: var(--_muted);
    font-size: 0.92em;
  }
  .steps::after {
    content: " ›" / "";
  }
`;var Le,An,we,Gi,ja,Ji,qa,Ha,Wa,Ye=class extends A{constructor(){super(...arguments);k(this,we);this.agent=Z;this.showsThreads=!1;k(this,Le);k(this,An,0)}disconnectedCallback(){super.disconnectedCallback(),v(this,Le)?.close(),ce(this,Le,void 0)}connectedCallback(){super.connectedCallback(),this.requestUpdate()}focus(){this.updateComplete.then(()=>v(this,we,Gi)?.focus())}willUpdate(e){this.isConnected&&(e.get("agent")&&!e.has("thread")&&(this.thread=void 0),(!v(this,Le)||v(this,Le).thread!==this.thread||e.get("agent"))&&x(this,we,ja).call(this),v(this,An)!==f.version&&v(this,Le)?.refresh(),ce(this,An,f.version))}async send(e){await this.updateComplete;let r=v(this,Le),{screen:s,selected:o}=this;this.actionError=void 0,this.findElement(".log")?.scrollTo(0,0);try{if(r&&await r.send(this.agent,{screen:s,selected:o,...e}))return}catch(d){this.actionError=Y.from(d),f.refresh()}let a=v(this,we,Gi);a&&!a.message.text&&(a.message=e)}renderContent(){let e=v(this,Le);if(!e)return m;let r=f.canRun&&f.isAgentEnabled(this.agent),s=(o,a)=>this.runAction(()=>Be.setChecklistStatus(e.thread??"",o,a));return l`${x(this,we,qa).call(this,e)}
      <div
        class="log"
        role="log"
        tabindex="0"
        aria-label=${i("Conversation")}
        aria-busy=${!!e.stream&&!e.stream.isDisconnected}
      >
        <div class="stack">
          ${e.thread||e.pendingMessage?x(this,we,Wa).call(this,e,r):x(this,we,Ha).call(this,r)}
        </div>
      </div>
      <div class="foot stack tight">
        ${e.checklist?Qo(e.checklist,s):m}
        ${It(this.agent)} ${M(this.actionError)}
        ${e.stream?m:M(e.loadError,()=>e.refresh())}
        <slot name="context"></slot>
        <agent-composer
          ?disabled=${!r&&!e.stream}
          ?working=${!!e.stream}
          @send=${({detail:o})=>this.send(o)}
          @stop=${()=>this.runAction(()=>e.stop())}
        ></agent-composer>
      </div>`}};Le=new WeakMap,An=new WeakMap,we=new WeakSet,Gi=function(){return this.findElement("agent-composer")},ja=function(){v(this,Le)?.close();let e=new Zr(this.thread,()=>{if(e!==v(this,Le))return;let s=e.loadError?.status===404?void 0:e.thread;s!==r&&x(this,we,Ji).call(this,r=s),this.requestUpdate()}),r=this.thread;ce(this,Le,e),ce(this,An,0),this.actionError=void 0},Ji=function(e){this.thread=e,this.emitEvent("thread-change",e)},qa=function(e){let r=o=>{this.findElement(".menu")?.hidePopover(),x(this,we,Ji).call(this,o),this.focus()},s=l`<agent-threads
      agent=${this.agent}
      .current=${e.thread}
      @pick=${({detail:o})=>r(o??void 0)}
    ></agent-threads>`;return l`<div class="bar line">
      <div class="title">
        <slot name="title"
          ><span class="muted"
            >${e.earlierRunsCursor?m:e.runs[0]?.message}</span
          ></slot
        >
      </div>
      <button class="quiet" popovertarget="threads">${V("clock")}${i("History")}</button>
      <div
        id="threads"
        class="menu"
        popover
        @toggle=${({newState:o})=>this.showsThreads=o==="open"}
      >
        ${this.showsThreads?s:m}
      </div>
      <button class="quiet" @click=${()=>r()}>
        ${V("plus")}${i("New chat")}
      </button>
      <slot name="end"></slot>
    </div>`},Ha=function(e){let r=e&&this.agent===Z,s=l`<agent-suggestions
      @pick=${({detail:o})=>(this.focus(),this.send({text:o}))}
    ></agent-suggestions>`;return l`<div class="welcome stack">
      <span class="mark">${cn(f.findAgent(this.agent))??V("spark")}</span>
      <p>
        <strong
          >${i("What should {agent} do?",{agent:f.findAgent(this.agent)?.form.name??i("the agent")})}</strong
        >
      </p>
      ${r?s:m}
    </div>`},Wa=function(e,r){let s=r&&!e.stream?e.runs.at(-1):void 0,o=d=>(this.focus(),this.send(d)),a=e.stream?.isDisconnected?I("warn",i("Your message has not been confirmed. Trying again\u2026")):l`<agent-progress .stream=${e.stream}></agent-progress>`;return l`${e.earlierRunsCursor?P(i("Show earlier messages"),()=>this.runAction(()=>e.loadEarlierRuns()),"quiet"):m}
    ${ht(e.runs,d=>d.id,d=>Fa(d,e,d===s?o:void 0))}
    ${e.pendingMessage?l`${Vi(e.pendingMessage)}${a}`:m}`},Ye.styles=[L,Ti,Ba,E`
      :host {
        display: flex;
        flex-direction: column;
        height: var(--agent-chat-height, 36em);
      }
      .bar {
        gap: 0;
        padding: 0.4em 0.6em;
        border-bottom: 1px solid var(--_line);
      }
      .bar > button {
        flex: none;
        padding-inline: 0.6em;
      }
      .title {
        flex: 1;
        min-width: 0;
        padding-inline: 0.5em;
        overflow: hidden;
        text-overflow: ellipsis;
        white-space: nowrap;
      }
      /* Reversed, so that it stays at its end while text arrives. */
      .log {
        position: relative;
        display: flex;
        flex: 1;
        flex-direction: column-reverse;
        overflow-y: auto;
        outline-offset: -2px;
      }
      .log > div,
      .foot {
        width: 100%;
        max-width: 54em;
        margin-inline: auto;
        padding: 1.1em;
      }
      .log > div {
        flex: 1 0 auto;
        gap: 1.2em;
      }
      .log > div:has(.welcome) {
        align-content: center;
      }
      .foot {
        padding-block-start: 0.3em;
      }
      .welcome {
        justify-items: center;
        text-align: center;
      }
      .welcome strong {
        font-size: 1.25em;
      }
      .mark {
        display: flex;
        padding: 0.55em;
        border-radius: 50%;
        background: var(--_tint);
        color: var(--_accent);
        font-size: 1.4em;
      }
      agent-suggestions {
        justify-content: center;
        max-width: 42em;
      }
      .checklist {
        max-height: 30vh;
        padding: 0.5em 0.9em;
        overflow-y: auto;
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      .checklist strong {
        color: var(--_text);
      }
      .checklist li,
      .checklist button {
        min-height: 2em;
        padding-block: 0;
        white-space: nowrap;
      }
      .checklist label {
        white-space: normal;
      }
    `],h([_()],Ye.prototype,"agent",2),h([_()],Ye.prototype,"thread",2),h([_()],Ye.prototype,"screen",2),h([_({type:Object})],Ye.prototype,"selected",2),h([D()],Ye.prototype,"showsThreads",2),Ye=h([S("agent-chat")],Ye);var Es=n=>l`<span class="nowrap">${n}</span>`;function Kd(n){let t=[gn(n),n.result.report?.summary].filter(e=>e&&e!==yn(n));return l`<a href=${N("runs",n.id)}>${yn(n)}</a
    ><small>${t.join(" \xB7 ")}</small>`}function Xd(n){let t=rn(n);return l`${B(Ir(n))}<small
      >${t&&te(t)}</small
    >`}var _n,Sn=class extends A{constructor(){super(...arguments);this.agent=Z;k(this,_n,new de(this,e=>this.task?$e.listRuns(this.task,e):ve.list(this.agent,e),()=>[this.agent,this.task]))}updated(){v(this,_n).pollWhile(v(this,_n).value?.items.some(be))}renderContent(){return v(this,_n).renderList(i("No runs yet."),e=>Oe(e,[[i("Run"),Kd],[i("Status"),Xd],[i("Started"),r=>Es(te(r.created_at))],[i("Duration"),r=>Es(ln(is(r)))],[i("Tokens"),r=>Es(oe(os(r)))],[i("Cost"),r=>Es(st(r.cost))]]))}};_n=new WeakMap,h([_()],Sn.prototype,"agent",2),h([_()],Sn.prototype,"task",2),Sn=h([S("agent-runs")],Sn);var dr,Cs,Rs,Ke,Ts,za,Va,vt=class extends A{constructor(){super(...arguments);k(this,Ke);this.agent=Z;k(this,dr,0);k(this,Cs,new W(this,async()=>this.task?[]:Q.listTemplates()));k(this,Rs,new W(this,async()=>this.task?$e.get(this.task):null,()=>[this.task]))}renderContent(){return l`<div class="stack">
      ${v(this,Rs).render(e=>e?x(this,Ke,Va).call(this,this.baseTask??e):x(this,Ke,za).call(this))}
    </div>`}};dr=new WeakMap,Cs=new WeakMap,Rs=new WeakMap,Ke=new WeakSet,Ts=function(e=this.agent){mt("agents",e,"tasks")},za=function(){let{agent:e,template:r}=this,s=async a=>x(this,Ke,Ts).call(this,(await $e.create(a.agent??e,a)).form.agent),o=v(this,Cs).value?.map(({form:a,description:d})=>l`<button class="chip" title=${d} @click=${()=>this.template=a}>
          ${a.name}
        </button>`);return l`${o?.length?K(i("Start from a template"),l`<div class="row">${o}</div>`):m}
    ${Fe(r,l`<agent-task-form
        .initial=${{name:"",instruction:"",...r,agent:e}}
        label=${i("Create task")}
        .save=${s}
      ></agent-task-form>`)}`},Va=function(e){let{id:r,form:s}=e,o=u=>()=>this.runAction(async()=>mt("runs",(await $e.start(r,u)).id)),a=async()=>mt("agents",this.agent,"tasks",(await $e.duplicate(r)).id),d=async()=>{confirm(i("Delete the task \u201C{name}\u201D? Its runs are kept.",{name:s.name}))&&(await $e.delete(r),x(this,Ke,Ts).call(this))},c=async u=>{await $e.save(e,u),x(this,Ke,Ts).call(this)};return l`<header class="row spread">
        <h3>${s.name}</h3>
        <fieldset
          class="row"
          ?disabled=${!!this.baseTask}
          title=${this.baseTask?i("Save or discard your changes first."):m}
        >
          ${P(i("Run now"),o("run"))}
          ${P(i("Dry run"),o("dry-run"))}
          ${P(i("Duplicate"),()=>this.runAction(a))}
          ${P(i("Delete"),()=>this.runAction(d),"danger")}
        </fieldset>
      </header>
      ${M(this.actionError)}
      ${e.paused_because?I("warn",e.paused_because):m}
      ${Fe(v(this,dr),l`<agent-task-form
          .initial=${s}
          .save=${c}
          @edit=${()=>this.baseTask=e}
        >
          ${this.baseTask?P(i("Discard changes"),()=>{no(this,dr)._++,this.baseTask=void 0}):m}
        </agent-task-form>`)}
      <h3>${i("Runs")}</h3>
      <agent-runs task=${r}></agent-runs>`},h([_()],vt.prototype,"agent",2),h([_()],vt.prototype,"task",2),h([D()],vt.prototype,"template",2),h([D()],vt.prototype,"baseTask",2),vt=h([S("agent-task-editor")],vt);function Qd({last_run:n}){return n?l`<a href=${N("runs",n.id)}
          >${B(Mo(n))}</a
        ><small>${n.summary}</small>`:l`<span class="muted">${i("Not run yet")}</span>`}var Ps,En,Ga,Ja,cr=class extends A{constructor(){super(...arguments);k(this,En);this.agent=Z;k(this,Ps,new de(this,e=>$e.list(this.agent,e),()=>[this.agent]))}renderContent(){return l`<div class="stack">
      <div class="row spread">
        <p class="muted">${i("Times are in {zone}.",{zone:f.session.zone})}</p>
        <a class="button primary" href=${N("agents",this.agent,"tasks","new")}
          >${V("plus")}${i("New task")}</a
        >
      </div>
      ${M(this.actionError)}
      ${v(this,Ps).renderList(i("No tasks yet. Make one here, or ask for one in the chat."),e=>Oe(e,[[i("Task"),r=>x(this,En,Ga).call(this,r)],[i("Next run"),r=>l`<span class="nowrap">${te(r.next_run)}</span>`],[i("Last result"),Qd],[i("State"),r=>x(this,En,Ja).call(this,r)]]))}
    </div>`}};Ps=new WeakMap,En=new WeakSet,Ga=function({id:e,form:r,schedule_words:s,paused_because:o}){let a=l`<a href=${N("agents",r.agent)}
      >${B([f.getAgentName(r.agent),"plain"])}</a
    >`;return l`<a href=${N("agents",this.agent,"tasks",e)}>${r.name}</a>
      ${r.agent===this.agent?m:a}
      <small>${s??ir}</small
      ><small class="danger">${o}</small>`},Ja=function({id:e,form:r}){let s=o=>this.runAction(()=>$e.setState(e,o?"resume":"pause"));return Nr(r.name,r.paused?i("Paused"):i("On"),!r.paused,s)},h([_()],cr.prototype,"agent",2),cr=h([S("agent-tasks")],cr);var Ds,Ls,Ns,Ya,Wt=class extends A{constructor(){super(...arguments);k(this,Ns);this.agent="";k(this,Ds,new de(this,e=>ye.listRevisions(this.agent,e)));k(this,Ls,new W(this,async()=>this.expandedRevision?ye.listChanges(this.agent,this.expandedRevision-1,this.expandedRevision):[],()=>[this.expandedRevision]))}renderContent(){return l`${M(this.actionError)}${v(this,Ds).renderList(i("No revisions yet."),e=>l`<ol class="unstyled stack tight">
          ${e.map(({revision:r,by:s,at:o})=>x(this,Ns,Ya).call(this,r,s,o))}
        </ol>`)}`}};Ds=new WeakMap,Ls=new WeakMap,Ns=new WeakSet,Ya=function(e,r,s){let o=this.expandedRevision===e,a=()=>this.expandedRevision=o?void 0:e,d=()=>confirm(i("Go back to revision {revision}?",{revision:e}))&&this.runAction(()=>ye.restore(this.agent,e)),c=e===f.findAgent(this.agent)?.revision;return l`<li class="stack tight">
      <div class="row spread">
        <span
          ><strong>${i("Revision {revision}",{revision:e})}</strong>
          <small>${f.getUserName(r)}, ${te(s)}</small></span
        >
        <span class="row">
          ${e>1?l`<button class="quiet" aria-expanded=${o} @click=${a}>${i("Changes")}</button>`:m}
          <span class="end"
            >${c?B([i("Current"),"good"]):P(i("Restore"),d)}</span
          >
        </span>
      </div>
      ${o?v(this,Ls).render(u=>jt(u)):m}
    </li>`},Wt.styles=[L,$s,E`
      .end {
        display: grid;
        min-width: 6em;
        justify-items: end;
      }
    `],h([_()],Wt.prototype,"agent",2),h([D()],Wt.prototype,"expandedRevision",2),Wt=h([S("agent-history")],Wt);var Zd={send_to:i("Picked from \u201CSend to\u2026\u201D"),drop:i("Something is dropped on it"),event:i("An event on the site"),endpoint:i("A call to its endpoint"),agent_result:i("Another agent finishes")},Ka=n=>f.agents.filter(t=>t.id!==n);function ec(n,{agent:t,events:e}){return n==="event"?{kind:n,event:e[0]?.name??""}:n==="agent_result"?{kind:n,agent:Ka(t)[0]?.id??""}:{kind:n}}function tc(n,t,e){let{[n]:r=[],...s}=t,o=[r].flat().map(String),a=d=>e(d.length?{...s,[n]:d}:s);return Lt(i("Only if {field} is",{field:Te(n).toLowerCase()}),o,a,{allowsSpaces:!0,placeholder:i("Anything")})}function nc(n,t,e){switch(n.kind){case"endpoint":return m;case"agent_result":return z(i("Agent"),n.agent,Ka(t.agent).map(r=>[r.id,r.form.name]),r=>e({...n,agent:r}),{required:!0});case"event":{let r=t.events.find(({name:o})=>o===n.event),s=t.events.map(({name:o})=>[o,o]);return[z(i("Event"),n.event,s,o=>e({kind:"event",event:o}),{hint:r?.description,required:!0}),r?.fields.map(o=>tc(o,n.filter??{},a=>e({...n,filter:a})))]}default:return Lt(i("Kinds of item"),n.kinds,r=>e({...n,kinds:r}),{placeholder:i("Anything")})}}function Xa(n,t,e){let r=ge(Zd).filter(([a])=>a!=="event"||t.events.length),s=t.tasks.filter(({form:a})=>a.agent===t.agent).map(({id:a,form:d})=>[a,d.name]),o=(a,d)=>{let c=y=>e(n.with(d,{...a,...y})),u=a.name||i("New trigger");return l`<fieldset class="trigger stack" aria-label=${u}>
      <div class="columns">
        ${ee(i("Name"),a.name,y=>c({name:y}),{required:!0})}
        ${z(i("Starts when"),a.on.kind,r,y=>c({on:ec(y,t)}))}
        ${nc(a.on,t,y=>c({on:y}))}
      </div>
      ${ee(i("Instruction"),a.instruction??"",y=>c({instruction:y}),{rows:2})}
      <div class="columns">
        ${z(i("Task to run"),a.task??"",[["",i("None")],...s],y=>c({task:y||null}))}
        ${ee(i("Permission needed"),a.permission??"",y=>c({permission:y||null}),{placeholder:i("None")})}
      </div>
      <div class="row spread">
        ${Nr(u,a.paused?i("Paused"):i("On"),!a.paused,y=>c({paused:!y}))}
        ${P(i("Remove"),()=>e(n.toSpliced(d,1)),"danger")}
      </div>
    </fieldset>`};return l`<p class="muted">
      ${i("What starts the agent, besides a chat or a task's schedule.")}
    </p>
    ${n.map(o)}
    <p>
      ${P(i("Add a trigger"),()=>e([...n,{name:"",on:{kind:"send_to"}}]))}
    </p>`}async function rc({id:n}){let t=JSON.stringify(await ye.export(n),null,2),e=URL.createObjectURL(new Blob([t],{type:"application/json"}));Object.assign(document.createElement("a"),{href:e,download:`${n}.json`}).click(),URL.revokeObjectURL(e)}var Os,Xe,Qa,Za,el,tl,bt=class extends A{constructor(){super(...arguments);k(this,Xe);this.agent=Z;this.isSaved=!1;k(this,Os,new W(this,()=>Promise.all([Q.listTools(),Q.listEventKinds(),$e.list(this.agent)]),()=>[this.agent]))}renderContent(){let e=f.findAgent(this.agent);return!e||!f.session.may_manage?xe(i("Only a manager can change an agent.")):l`<div class="stack">
      ${x(this,Xe,Za).call(this,e)} ${e.parent?m:x(this,Xe,el).call(this,e)}
      ${K(i("History"),l`<agent-history agent=${e.id}></agent-history>`)}
      ${x(this,Xe,tl).call(this,e)}
    </div>`}};Os=new WeakMap,Xe=new WeakSet,Qa=async function(){if(!this.unsavedEdit)return;let{baseAgent:e,form:r}=this.unsavedEdit;this.unsavedEdit.form={...r,delivery:await ls(r.delivery??{})},await ye.save(e,this.unsavedEdit.form),await f.waitUntilLoaded(),this.unsavedEdit=void 0,this.isSaved=!0},Za=function(e){let{baseAgent:r,form:s}=this.unsavedEdit??{baseAgent:e,form:e.form},o=c=>{this.unsavedEdit={baseAgent:r,form:{...this.unsavedEdit?.form??s,...c}},this.isSaved=!1},a=e.parent?f.findAgent(e.parent)?.form:void 0,d=()=>{this.unsavedEdit=void 0,this.actionError=void 0};return v(this,Os).render(([c,u,y])=>l`<form
          class="stack"
          aria-busy=${this.isBusy}
          @submit=${this.createSubmitHandler(()=>x(this,Xe,Qa).call(this))}
        >
          ${K(i("Definition"),[Br(s,o),Jo(s,o),Yo(s,o)])}
          ${K(i("Actions"),ka(c,{form:s,stored:e.form,parent:a},p=>o({actions:p})))}
          ${K(i("Triggers"),Xa(s.triggers??[],{agent:e.id,events:u,tasks:y.items},p=>o({triggers:p})))}
          ${K(i("Model and budget"),Go(s,o))}
          ${K(i("Usual recipients of reports"),ds(s.delivery??{},p=>o({delivery:p})))}
          <div
            class="save stack tight ${this.unsavedEdit||this.isSaved||this.actionError?"box":""}"
          >
            ${M(this.actionError)}
            <div class="row">
              <button class="primary">${i("Save")}</button>
              ${this.unsavedEdit?P(i("Discard changes"),d):m}
              <span class="muted" role="status">${this.isSaved?i("Saved."):m}</span>
            </div>
          </div>
        </form>`)},el=function({id:e,specialists:r}){let s=o=>l`<li class="row">
        <a href=${N("agents",o)}>${f.getAgentName(o)}</a>
        <small>${f.findAgent(o)?.form.description}</small>
      </li>`;return K(i("Specialists"),l`${r.length?l`<ul class="unstyled stack tight">
                ${r.map(s)}
              </ul>`:l`<p class="muted">
                ${i("A specialist is a narrower agent, to which this one hands one kind of work.")}
              </p>`}
        <div>
          <a class="button" href=${N("agents",e,"settings","new")}
            >${i("New specialist")}</a
          >
        </div>`)},tl=function(e){let{name:r,enabled:s}=e.form,o=async()=>{let d=await ye.save(e,{...e.form,enabled:!s});this.unsavedEdit?.baseAgent.revision===e.revision&&(this.unsavedEdit={baseAgent:d,form:{...this.unsavedEdit.form,enabled:!s}})},a=async()=>{confirm(i("Delete {agent}? This cannot be undone.",{agent:r}))&&(await ye.delete(e.id),mt("agents",e.parent??Z))};return K(i("Turn off, export or delete"),l`<p class="muted">
          ${i("Turning it off stops its runs and holds its tasks. Its history is kept.")}
        </p>
        <div class="row">
          ${P(s?i("Turn off agent"):i("Turn on agent"),()=>this.runAction(o),s?"danger":"primary")}
          ${P(i("Export"),()=>this.runAction(()=>rc(e)))}
          ${e.id===Z?m:P(i("Delete"),()=>this.runAction(a),"danger")}
        </div>`)},bt.styles=[L,xa,E`
      .trigger {
        padding: 1em;
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      .save.box {
        position: sticky;
        bottom: 0.7em;
        padding: 0.7em;
        box-shadow: 0 4px 20px #0002;
      }
    `],h([_()],bt.prototype,"agent",2),h([D()],bt.prototype,"unsavedEdit",2),h([D()],bt.prototype,"isSaved",2),bt=h([S("agent-settings")],bt);function nl(n,[t="chat",e]){let r=f.findAgent(n);if(!r)return f.agents.length?xe(i("There is no such agent.")):It(n);let s=[["chat",i("Chat")],["tasks",i("Tasks")],["runs",i("Runs")]];f.session.may_manage&&s.push(["settings",i("Settings")]);let{name:o,description:a}=r.form,d=r.parent&&i("Specialist of {agent}.",{agent:f.getAgentName(r.parent)});return l`<header>
      <h2 class="line">${cn(r)}${o}</h2>
      <p class="muted">${d} ${a}</p>
    </header>
    <nav class="tabs" aria-label=${i("Tabs of {agent}",{agent:o})}>
      ${s.map(([c,u])=>l`<a
            href=${N("agents",n,c)}
            aria-current=${c===t?"page":"false"}
            >${u}</a
          >`)}
    </nav>
    ${t==="chat"?m:It(n)}
    ${sc(r,t,e)}`}function sc({id:n},t,e){let r=({detail:s})=>location.replace(N("agents",n,"chat",...s?[s]:[]));switch(t){case"chat":return l`<agent-chat
        class="box"
        agent=${n}
        .thread=${e}
        @thread-change=${r}
      ></agent-chat>`;case"tasks":return e?l`${Yn(N("agents",n,"tasks"),i("All tasks"))}
            <agent-task-editor
              agent=${n}
              .task=${e==="new"?void 0:e}
            ></agent-task-editor>`:l`<agent-tasks agent=${n}></agent-tasks>`;case"runs":return l`<agent-runs agent=${n}></agent-runs>`;case"settings":return e?l`${Yn(N("agents",n,"settings"),i("Settings"))}<agent-new
              parent=${n}
            ></agent-new>`:l`<agent-settings agent=${n}></agent-settings>`;default:return xe(i("There is nothing at this address."))}}var rl=E`
  .tabs {
    display: flex;
    gap: 1.6em;
    border-bottom: 1px solid var(--_line);
  }
  .tabs a {
    margin-block-end: -1px;
    padding: 0.45em 0.1em;
    border-bottom: 2px solid transparent;
    color: var(--_muted);
    font-weight: 550;
    text-decoration: none;
  }
  .tabs a:hover {
    color: var(--_text);
  }
  .tabs a[aria-current="page"] {
    border-color: var(--_accent);
    color: var(--_text);
  }
  agent-chat.box {
    height: var(--agent-chat-height, max(28em, 100dvh - 16em));
    padding: 0;
  }
`;var Tn,Ms,Is=class extends A{constructor(){super(...arguments);k(this,Tn,[]);k(this,Ms,new de(this,async e=>{let{items:r,next:s}=await ze.listPending(e);if(e)return{items:r,next:s};let o=s?r.at(-1)?.id??"":"",d=v(this,Tn).filter(({id:c})=>c>o&&r.every(u=>u.id!==c)).map(async c=>c.ending?c:ze.get(c.id).catch(()=>[]));return ce(this,Tn,[...r,...(await Promise.all(d)).flat()].sort((c,u)=>c.id<u.id?1:-1)),{items:v(this,Tn),next:s}}))}renderContent(){let e=v(this,Ms).renderList(i("Nothing waits for you."),r=>ht(r,s=>s.id,s=>l`<agent-card .proposal=${s}></agent-card>`));return l`<div class="stack">${e}</div>`}};Tn=new WeakMap,Ms=new WeakMap,Is=h([S("agent-inbox")],Is);var Us,mr=class extends A{constructor(){super(...arguments);this.proposal="";k(this,Us,new W(this,()=>ze.get(this.proposal),()=>[this.proposal]))}renderContent(){let e=({detail:r})=>this.proposal=r.id;return v(this,Us).render(r=>l`<agent-card .proposal=${r} @decided=${e}></agent-card>`)}};Us=new WeakMap,h([_()],mr.prototype,"proposal",2),mr=h([S("agent-proposal")],mr);var Fs=n=>n.replaceAll("_"," ");function ic(n){let t=new Map;for(let e of n)t.set(e.target,[...t.get(e.target)??[],e]);return[...t.values()]}var Bs,wt,sl,il,ol,$t=class extends A{constructor(){super(...arguments);k(this,wt);this.run="";this.checks=[];this.check="";k(this,Bs,new de(this,e=>ve.listFindings(this.run,this.check||void 0,e),()=>[this.run,this.check]))}renderContent(){return l`<div class="stack">
      ${x(this,wt,sl).call(this)} ${M(this.actionError)}
      ${v(this,Bs).renderList(i("No problems."),e=>ic(e).map(r=>x(this,wt,ol).call(this,r)))}
    </div>`}};Bs=new WeakMap,wt=new WeakSet,sl=function(){if(!this.checks.length)return m;let e=this.checks.reduce((o,{count:a})=>o+a,0),r=this.checks.filter(({count:o})=>o>0).map(({check:o,count:a})=>[o,`${Fs(o)} (${oe(a)})`]),s=i("All checks ({count})",{count:oe(e)});return z(i("Check"),this.check,[["",s],...r],o=>this.check=o)},il=function({id:e,check:r,message:s,dismissal:o,may_dismiss:a}){let c=l`<button
      type="button"
      aria-describedby="finding-${e}"
      @click=${()=>this.runAction(()=>o?nn.restore(o):nn.dismiss(this.run,e))}
    >
      ${o?i("Restore"):i("Dismiss")}
    </button>`;return l`<li>
      <div id="finding-${e}" class=${o?"muted":""}>
        ${s}<small>${Fs(r)}</small>
      </div>
      ${o?B([i("Dismissed"),"plain"]):m}
      ${a?c:m}
    </li>`},ol=function(e){return l`<div class="group">
      <h4>${sn(e[0]?.link,e[0]?.target??"")}</h4>
      <ul class="unstyled">
        ${e.map(r=>x(this,wt,il).call(this,r))}
      </ul>
    </div>`},$t.styles=[L,E`
      .group {
        padding-block-start: 0.7em;
        border-top: 1px solid var(--_line);
      }
      h4 {
        margin: 0;
      }
      li {
        display: flex;
        align-items: center;
        gap: 0.8em;
        padding-block-start: 0.5em;
      }
      li > div {
        flex: 1;
        min-width: 0;
      }
      li > :not(div) {
        flex: none;
      }
      small {
        display: block;
      }
    `],h([_()],$t.prototype,"run",2),h([_({attribute:!1})],$t.prototype,"checks",2),h([D()],$t.prototype,"check",2),$t=h([S("agent-findings")],$t);function oc(n){return"not_done"in n?[[i("Not done"),n.not_done]]:"left_as_draft"in n?[[i("Left as a draft"),n.left_as_draft.reason]]:[]}function al(n){let t=Math.max(1,...n.map(r=>r.millis)),e=r=>{let{label:s,millis:o,tool:a,arguments:d,output:c,effects:u}=r,y=Mr(r),[,p]=y;return l`<li class=${p}>
      <details>
        <summary>
          <span>${s} ${p==="good"?m:B(y)}</span>
          <svg aria-hidden="true">
            <rect width="${Math.max(3,o/t*100)}%" height="100%" rx="3"></rect>
          </svg>
          <small>${ln(o)}</small>
        </summary>
        ${Ee([[i("Tool"),l`<code>${a}</code>`],...u.flatMap(oc),[i("Arguments"),l`<pre>${Ut(d)}</pre>`],[i("Result"),l`<pre>${Ut(c)}</pre>`]])}
      </details>
    </li>`};return l`<ol class="timeline unstyled">
    ${n.map(e)}
  </ol>`}var ll=E`
  .timeline > li {
    position: relative;
    padding: 0 0 0.7em;
    padding-inline-start: 1.5em;
  }
  .timeline > li::before,
  .timeline > li:not(:last-child)::after {
    content: "";
    position: absolute;
  }
  .timeline > li::before {
    inset-inline-start: 0;
    top: 0.45em;
    width: 0.65em;
    height: 0.65em;
    border-radius: 50%;
    background: var(--_tone);
  }
  .timeline > li:not(:last-child)::after {
    inset-inline-start: calc(0.325em - 1px);
    top: 1.35em;
    bottom: -0.2em;
    width: 2px;
    background: var(--_line);
  }
  .timeline summary {
    display: grid;
    grid-template-columns: minmax(0, 1fr) 18% 4.5em;
    gap: 0.8em;
    align-items: baseline;
    width: auto;
    min-height: 24px;
    color: inherit;
  }
  .timeline summary:hover > span {
    color: var(--_accent);
  }
  .timeline summary small {
    text-align: end;
  }
  @container (width < 30em) {
    .timeline summary {
      grid-template-columns: minmax(0, 1fr) auto;
    }
    .timeline svg {
      display: none;
    }
  }
  .timeline svg {
    width: 100%;
    height: 6px;
    fill: var(--_accent);
    opacity: 0.55;
  }
`;function dl({to:n}){if(typeof n!="string")return"bell"in n?i("{person}, in the admin",{person:f.getUserName(n.bell)}):"email"in n?i("{person}, by e-mail",{person:f.getUserName(n.email)}):"outside_email"in n?n.outside_email:"slack"in n?"Slack":"notice"in n?n.notice.text:void 0}var Yi=(n,t)=>t.length?K(n,l`<ul class="unstyled stack tight">
          ${t.map(e=>l`<li class="row">${e}</li>`)}
        </ul>`):m;function ac({entity:n,outcome:t}){if(t==="reversed")return l`${n.title}${B([i("Undone"),"good"])}`;let e=t==="changed_since"?i("Someone has changed it since."):t.cannot;return l`${n.title}${B([i("Left alone"),"warn"])}<small
      >${e}</small
    >`}function cl(n,t){let e=l`<agent-findings .run=${n} .checks=${t}></agent-findings>`;return K(i("Problems"),Fe(n,e))}var lt,Rn,js,Pn,Dn,ml,pl,Cn=class extends A{constructor(){super(...arguments);k(this,Dn);this.run="";k(this,lt);k(this,Rn);k(this,js,new W(this,()=>ve.listProposals(this.run),()=>[this.run]));k(this,Pn,new W(this,()=>ve.get(this.run).catch(e=>{if(Y.from(e).status!==404)throw e;return ve.getReport(this.run)}),()=>[this.run]))}disconnectedCallback(){super.disconnectedCallback(),v(this,lt)?.close(),ce(this,Rn,void 0)}updated(){let e=v(this,Pn).value;if(!e||!("id"in e))return;let r=!!e.held_until&&Date.parse(e.held_until)>Date.now(),s=e.deliveries.some(({status:o})=>o==="pending");v(this,Pn).pollWhile(be(e)&&!r||s),!(!be(e)||v(this,Rn)===e.id||!this.isConnected)&&(v(this,lt)?.close(),ce(this,Rn,e.id),ce(this,lt,new pn(()=>this.requestUpdate())),v(this,lt).readUntilFinished(o=>ve.streamEvents(e.id,o)).then(Dt,o=>{ce(this,lt,void 0),this.actionError=Y.from(o)}),this.requestUpdate())}renderContent(){let e=v(this,Pn).render(r=>"id"in r?x(this,Dn,pl).call(this,r):l`<h2>${i("Report")}</h2>
            <div class="box">${Mt(r.html)}</div>
            ${r.new+r.still_open>0?cl(this.run,[]):m}`);return l`<div class="stack">${e}</div>`}};lt=new WeakMap,Rn=new WeakMap,js=new WeakMap,Pn=new WeakMap,Dn=new WeakSet,ml=function(e){if(be(e))return P(i("Stop"),()=>this.runAction(()=>ve.stop(e.id)));let r=e.undone.length>0&&e.undone.every(s=>s.outcome==="reversed");return e.parent||r||!rs(e.result.effects).length?m:P(i("Undo"),()=>confirm(i("Undo what this run changed?"))&&this.runAction(()=>ve.undo(e.id)))},pl=function(e){let{result:r,task:s}=e,o=e.report_html??e.answer_html,a=s?.instruction??(e.message===yn(e)?"":e.message),d=e.deliveries.filter(dl).map(u=>l`${dl(u)}${B(Io[u.status])}<small
              >${u.problem}</small
            >`),c=(u,y)=>l`<a href=${N("runs",u)}>${y}</a>`;return l`${Yn(N("agents",e.agent,"runs"),i("Runs of {agent}",{agent:f.getAgentName(e.agent)}))}
      <header class="row spread">
        <div class="row">
          <h2>${yn(e)}</h2>
          ${B(Ir(e))}
        </div>
        ${x(this,Dn,ml).call(this,e)}
      </header>
      ${M(this.actionError)} ${ss(e)} ${fn(r.not_done)}
      ${s?.dry_run?I("info",i("This is a dry run: nothing is written or sent.")):m}
      <div class="box stack">
        ${Ee([[i("Started"),te(e.created_at)],[i("Trigger"),e.parent?c(e.parent,gn(e)):gn(e)],[i("For"),e.people.map(u=>f.getUserName(u)).join(", ")],[i("Duration"),ln(is(e))],[i("Tokens"),oe(os(e))],[i("Cost"),st(e.cost)]],"figures")}
        ${a?l`<details>
                <summary>${i("Instruction")}</summary>
                <p class="text">${a}</p>
              </details>`:m}
      </div>
      ${be(e)?l`<agent-progress class="box" .run=${e} .stream=${v(this,lt)}></agent-progress>`:e.steps.length?K(i("Steps"),al(e.steps)):m}
      ${o?K(e.report_html?i("Report"):i("Answer"),Mt(o)):m}
      ${r.findings.some(({count:u})=>u>0)?cl(e.id,r.findings):m}
      ${v(this,js).value?.map(u=>l`<agent-card .proposal=${u}></agent-card>`)}
      ${rs(r.effects).length?K(i("Changes"),hn(r.effects,r.drafts)):m}
      ${Yi(i("Undo"),e.undone.map(ac))}
      ${Yi(i("Specialists"),r.children.map((u,y)=>c(u,i("Run {number}",{number:y+1}))))}
      ${Yi(i("Deliveries"),d)}`},Cn.styles=[L,ll],h([_()],Cn.prototype,"run",2),Cn=h([S("agent-run")],Cn);var lc={tool:i("Tool calls"),run:i("Runs"),proposal:i("Proposals"),agent:i("Agents"),task:i("Tasks"),site:i("Site settings"),trigger:i("Triggers"),thread:i("Chats"),person:i("People's data"),connection:i("Connections"),webhook:i("Slack webhooks")},qs,zt,ur,pr=class extends A{constructor(){super(...arguments);k(this,zt);this.filter={};k(this,qs,new de(this,e=>Q.listAuditRows({...this.filter,cursor:e}),()=>[this.filter]))}renderContent(){let e=Object.keys(Xn),r=s=>s.map(o=>f.getUserName(o)).join(", ");return l`<div class="stack">
      <div class="columns">
        ${x(this,zt,ur).call(this,i("Event"),"event",ge(lc))}
        ${x(this,zt,ur).call(this,i("Agent"),"agent",f.agents.map(({id:s,form:o})=>[s,o.name]))}
        ${x(this,zt,ur).call(this,i("Person"),"person",ge(ne.people))}
        ${x(this,zt,ur).call(this,i("Outcome"),"outcome",e.map(s=>[s,Xn[s][0]]))}
      </div>
      ${v(this,qs).renderList(i("No rows match."),s=>Oe(s,[[i("Event"),({event:o,run:a,tool:d})=>l`${a?l`<a href=${N("runs",a)}>${o}</a>`:o}<small
                  >${d}</small
                >`],[i("Who"),({actor:o,on_behalf_of:a})=>l`${f.getUserName(o)}<small
                  >${a.length?i("for {people}",{people:r(a)}):m}</small
                >`],[i("Target"),o=>o.target??"\u2014"],[i("Outcome"),o=>B(Xn[o.outcome])],[i("When"),o=>l`<span class="nowrap">${te(o.at)}</span>`]]))}
    </div>`}};qs=new WeakMap,zt=new WeakSet,ur=function(e,r,s){let o=a=>this.filter={...this.filter,[r]:a||void 0};return s.length?z(e,this.filter[r]??"",[["",i("All")],...s],o):m},h([D()],pr.prototype,"filter",2),pr=h([S("agent-audit")],pr);var Ws,Hs=class extends A{constructor(){super(...arguments);k(this,Ws,new W(this,Q.listWebhooks))}renderContent(){let e=s=>confirm(i("Remove this webhook? Reports to it will fail."))&&this.runAction(()=>Q.removeWebhook(s)),r=v(this,Ws).render(s=>s.length?Oe(s,[[i("Used by"),o=>o.used_by.join(", ")||i("Nothing")],[i("Added"),o=>te(o.added_at)],[i("Actions"),o=>P(i("Remove"),()=>e(o.id),"danger")]]):xe(i("There are none. Add one among the recipients of a task or an agent.")));return l`${M(this.actionError)}${r}`}};Ws=new WeakMap,Hs=h([S("agent-webhooks")],Hs);var ul={live:i("Can change anything"),draft:i("Only drafts"),read:i("Only reads")},hl={name:"",url:"",token:""},zs,kt,fl,gl,yl,hr=class extends A{constructor(){super(...arguments);k(this,kt);this.form=hl;k(this,zs,new W(this,tn.list))}renderContent(){let{may_administer:e,has_connector:r,has_slack:s}=f.session;if(!e)return xe(i("Only an admin can change these."));let o=v(this,zs).render(a=>ht(a,d=>d.name,d=>x(this,kt,fl).call(this,d)));return l`<div class="stack" aria-busy=${this.isBusy}>
      ${M(this.actionError)} ${o}
      ${r?x(this,kt,yl).call(this):I("plain",i("Whoever runs this server has not set up outside MCP servers."))}
      ${s?K(i("Slack webhooks"),l`<agent-webhooks></agent-webhooks>`):m}
    </div>`}};zs=new WeakMap,kt=new WeakSet,fl=function({name:e,origin:r,tools:s,skipped:o}){let a=()=>confirm(i("Disconnect {name}? Agents lose its tools at once.",{name:e}))&&this.runAction(()=>tn.disconnect(e));return K(e,l`<div class="row spread">
          <span class="muted">${r}</span>
          <span class="row">
            ${P(i("Refresh its tools"),()=>this.runAction(()=>tn.refresh(e)))}
            ${P(i("Disconnect"),a,"danger")}
          </span>
        </div>
        <p class="muted">
          ${i("Agents are shown these words, so read them before turning a tool on in an agent's settings. A change turns it off again.")}
        </p>
        ${s.map(d=>x(this,kt,gl).call(this,e,d))}
        ${o.map(d=>I("warn",i("Left out: {why}",{why:d})))}`)},gl=function(e,r){let s=o=>this.runAction(()=>tn.setRisk(e,r.name,o));return l`<details>
      <summary>
        <code>${r.name}</code>
        ${B([ul[r.risk],r.risk==="live"?"warn":"plain"])}
      </summary>
      <div class="stack tight">
        <p class="text">${ut(r.description)}</p>
        <pre>${Ut(JSON.stringify(r.schema))}</pre>
        ${z(i("What it can do"),r.risk,ge(ul),s,{hint:r.claims_read_only?i("The server says that it only reads."):void 0})}
      </div>
    </details>`},yl=function(){let{name:e,url:r,token:s}=this.form,o=c=>this.form={...this.form,...c},a=async()=>{await tn.connect(this.form),this.form=hl},d=l`<div class="columns">
        ${ee(i("Name"),e,c=>o({name:c}),{name:"name",required:!0,hint:i("To replace a token, use the same name again.")})}
        ${ee(i("Address"),r,c=>o({url:c}),{name:"url",type:"url",required:!0})}
        ${ee(i("Token"),s??"",c=>o({token:c}),{name:"token",type:"password"})}
      </div>
      <p><button class="primary">${i("Connect")}</button></p>`;return l`<form @submit=${this.createSubmitHandler(a)}>
      ${K(i("Connect an MCP server"),d)}
    </form>`},h([D()],hr.prototype,"form",2),hr=h([S("agent-connections")],hr);var Gs,Vs=class extends A{constructor(){super(...arguments);k(this,Gs,new de(this,nn.list))}renderContent(){let e=r=>this.runAction(()=>nn.restore(r));return l`<div class="stack">
      <p class="muted">
        ${i("Checks and reports leave these problems out until they are restored.")}
      </p>
      ${M(this.actionError)}
      ${v(this,Gs).renderList(i("There are none that you may restore."),r=>Oe(r,[[i("Where"),({target:s})=>s],[i("Problem"),({message:s,check:o})=>l`${s}<small>${Fs(o)}</small>`],[i("Dismissed by"),({by:s,at:o})=>l`${f.getUserName(s)}<small class="nowrap">${te(o)}</small>`],[i("Actions"),({id:s})=>P(i("Restore"),()=>e(s),"nowrap")]]))}
    </div>`}};Gs=new WeakMap,Vs=h([S("agent-dismissals")],Vs);var dc={off:[i("Off"),"plain"],read_only:[i("Read-only"),"info"],write:[i("Read and write"),"good"]},Ys,Js=class extends A{constructor(){super(...arguments);k(this,Ys,new de(this,Q.listSites))}renderContent(){return v(this,Ys).renderList(i("No site has turned agents on."),e=>Oe(e,[[i("Site"),r=>l`<strong>${r.site}</strong>`],[i("Mode"),r=>B(dc[r.mode])],[i("Agents"),r=>oe(r.agents)],[i("Under way"),r=>oe(r.unfinished)],[i("Failures"),({failures:[r,...s]})=>r?l`${B([oe(s.length+1),"bad"])}<small
                    >${Te(r.cause)}</small
                  >`:oe(0)],[i("Last run"),r=>te(r.last_run_at)],[i("This month"),r=>l`${i("{count} tokens",{count:oe(r.tokens)})}<small
                >${r.cost?st(r.cost):""}</small
              >`]]))}};Ys=new WeakMap,Js=h([S("agent-fleet")],Js);function Ki(n){let t=new Date;return new Date(Date.UTC(t.getUTCFullYear(),t.getUTCMonth()-n)).toISOString().slice(0,7)}function cc(n){let t=n.filter(a=>!a.parent).sort((a,d)=>d.tokens-a.tokens),e=a=>t.reduce((d,c)=>d+c[a],0);if(!e("tokens"))return xe(i("No tokens were used in this month."));let r=Math.max(...n.map(a=>a.tokens)),s=({agent:a,parent:d,tokens:c,cost:u})=>{let y=f.findAgent(a)?.form.budget.tokens_per_month??f.session.limits.agent_tokens_per_month;return l`<li class=${d?"specialist":""}>
      <span>${f.getAgentName(a)}</span>
      <span>
        <strong>${oe(c)}</strong>
        <small>${i("tokens, with a budget of {budget}",{budget:oe(y)})}</small>
        ${u?` \xB7 ${st(u)}`:m}
      </span>
      <svg aria-hidden="true">
        <rect width="${c/r*100}%" height="100%" rx="4"></rect>
      </svg>
    </li>`},o=a=>[a,...n.filter(({parent:d})=>d===a.agent)];return l`${Ee([[i("Tokens"),oe(e("tokens"))],[i("Cost"),e("cost")&&st(e("cost"))]],"figures")}
    <ul class="unstyled stack" aria-label=${i("Usage by agent")}>
      ${t.flatMap(o).map(s)}
    </ul>`}var Ks,Ln=class extends A{constructor(){super(...arguments);this.month=Ki(0);k(this,Ks,new W(this,()=>Q.getUsage(this.month),()=>[this.month]))}renderContent(){let e=Array.from({length:12},(r,s)=>[Ki(s),Vo(Ki(s))]);return l`<div class="stack">
      ${z(i("Month"),this.month,e,r=>this.month=r)}
      ${v(this,Ks).render(cc)}
    </div>`}};Ks=new WeakMap,Ln.styles=[L,E`
      .field {
        max-width: 14em;
      }
      li {
        display: flex;
        flex-wrap: wrap;
        justify-content: space-between;
        gap: 0.25em 1em;
      }
      li svg {
        width: 100%;
        height: 0.7em;

        fill: var(--_accent);
      }
      .specialist > :first-child {
        padding-inline-start: 1em;
      }
      .specialist rect {
        opacity: 0.55;
      }
    `],h([D()],Ln.prototype,"month",2),Ln=h([S("agent-usage")],Ln);var mc=[["off",i("Off"),i("No agent runs. Tasks are held, and everything is kept.")],["read_only",i("Read-only"),i("Agents answer and report, but change nothing.")],["write",i("Read and write"),i("Agents also draft and propose, as far as their actions allow.")]],fr=n=>n<1?pt(n*24,"hour","long"):pt(n,"day","long"),pc=[2,24,168,720,2160,365*24];function uc(n,t){let{keep_threads_days:e,keep_steps_days:r,keep_runs_days:s}=f.session.limits,o=pc.filter(c=>c<e*24),a=[...new Set([...o,...n?[n]:[]])].map(c=>[String(c),fr(c/24)]),d=i("The server's limit ({time})",{time:fr(e)});return z(i("Keep chats for"),String(n??""),[...a,["",d]],c=>t(Number(c)||null),{name:"keep_threads_hours",hint:i("After their last message. The server keeps steps for {steps}, and runs and the audit log for {runs}.",{steps:fr(r),runs:fr(s)})})}var On,Xs,vl,Nn=class extends A{constructor(){super(...arguments);k(this,Xs);k(this,On,new W(this,Q.getSettings))}renderContent(){return l`<div class="stack">
      ${Zn()}
      ${v(this,On).render(({revision:e,mode:r,model:s,keep_threads_hours:o})=>x(this,Xs,vl).call(this,this.unsavedEdit??{revision:e,form:{mode:r,model:s,keep_threads_hours:o}}))}
      ${f.session.may_manage?K(i("Usage"),l`<agent-usage></agent-usage>`):m}
    </div>`}};On=new WeakMap,Xs=new WeakSet,vl=function({revision:e,form:r}){let{may_administer:s,models:o}=f.session,a=p=>{this.unsavedEdit={revision:e,form:{...r,...p}},this.statusNotice=void 0},d=async()=>{let p=r.keep_threads_hours,$=v(this,On).value?.keep_threads_hours;if(p&&p<($??1/0)){let b=i("Delete every chat that has been idle for {time}? This cannot be undone.",{time:fr(p/24)});if(!confirm(b))return}this.statusNotice=void 0;try{v(this,On).value=await Q.save(e,r)}finally{this.unsavedEdit=void 0}this.statusNotice=I("good",i("Saved."))},c=async()=>{this.statusNotice=I("plain",i("Asking the model\u2026"));let{problem:p}=await Q.checkModel(r.model??null).finally(()=>this.statusNotice=void 0);this.statusNotice=p?I("bad",_e(p)):I("good",i("The model answers, and can use tools."))},u=([p,$,b])=>l`<label class="check">
        <input
          type="radio"
          name="mode"
          .checked=${rt(r.mode===p)}
          @change=${()=>a({mode:p})}
        />
        <span><strong>${$}</strong><br /><small>${b}</small></span>
      </label>`,y=o[0]?i("The server's default ({model})",{model:`${o[0].provider}: ${o[0].model}`}):i("None");return l`<form class="box" @submit=${this.createSubmitHandler(d)}>
      <fieldset class="stack" ?disabled=${!s}>
        <h3>${i("Mode, model and retention")}</h3>
        <div class="columns" role="radiogroup" aria-label=${i("Mode")}>
          ${mc.map(u)}
        </div>
        <div class="columns">
          ${ki(r.model,p=>a({model:p}),y)}
          ${uc(r.keep_threads_hours,p=>a({keep_threads_hours:p}))}
        </div>
        ${M(this.actionError)} ${this.statusNotice}
        ${s?l`<div class="row">
                <button class="primary">${i("Save")}</button
                >${P(i("Check the model"),()=>this.runAction(c))}
              </div>`:I("plain",i("Only an admin can change these."))}
      </fieldset>
    </form>`},h([D()],Nn.prototype,"unsavedEdit",2),h([D()],Nn.prototype,"statusNotice",2),Nn=h([S("agent-site-settings")],Nn);function hc(n){try{return n.split("/").map(decodeURIComponent).filter(t=>!/^\.{0,2}$/.test(t))}catch{return[n]}}var xt=(n,t)=>l`<h2>${n}</h2>
    ${t}`,Qs,gr,Mn,bl,$l,In=class extends A{constructor(){super(...arguments);k(this,Mn);k(this,Qs,new de(this,ze.listPending));k(this,gr,()=>{this.requestUpdate(),this.updateComplete.then(()=>{document.activeElement===document.body&&this.findElement(".screen")?.focus({preventScroll:!0})})})}connectedCallback(){super.connectedCallback(),addEventListener("hashchange",v(this,gr))}disconnectedCallback(){super.disconnectedCallback(),removeEventListener("hashchange",v(this,gr))}renderContent(){let e=location.hash.startsWith("#/")?location.hash.slice(2):"",[r="agents",s=Z,...o]=hc(this.route??e),a=[r,s,...(o[0]??"chat")==="chat"?[]:o].join("/");return l`<div class="area">
      ${x(this,Mn,$l).call(this,r==="agents"?N(r,s):N(r))}
      <div class="screen stack" tabindex="-1">
        ${Fe(a,x(this,Mn,bl).call(this,r,s,o))}
      </div>
    </div>`}};Qs=new WeakMap,gr=new WeakMap,Mn=new WeakSet,bl=function(e,r,s){switch(e){case"agents":return nl(r,s);case"new-agent":return xt(i("New agent"),l`<agent-new></agent-new>`);case"runs":return l`<agent-run run=${r}></agent-run>`;case"inbox":return xt(i("Inbox"),l`<agent-inbox></agent-inbox>`);case"proposals":return xt(i("Proposal"),l`<agent-proposal proposal=${r}></agent-proposal>`);case"dismissals":return xt(i("Dismissed problems"),l`<agent-dismissals></agent-dismissals>`);case"site":return xt(i("Site settings"),l`<agent-site-settings></agent-site-settings>`);case"connections":return xt(i("Connections"),l`<agent-connections></agent-connections>`);case"audit":return xt(i("Audit log"),l`<agent-audit></agent-audit>`);case"fleet":return xt(i("All sites"),l`<agent-fleet></agent-fleet>`);default:return xe(i("There is nothing at this address."))}},$l=function(e){let{may_manage:r,may_administer:s,operator:o,has_connector:a,has_slack:d}=f.session,c=(R,C,U="")=>l`<a class=${U} href=${R} aria-current=${R===e?"page":"false"}
        >${C}</a
      >`,u=R=>{let{id:C,parent:U,form:ie}=R,pe=ie.enabled?m:B([i("Off"),"plain"]),ue=l`${cn(R)??(U?m:V("spark"))}<span>${ie.name}</span>${pe}`;return c(N("agents",C),ue,U?"specialist":"")},y=R=>[R,...f.agents.filter(C=>C.parent===R.id)],{items:p=[],next:$}=v(this,Qs).value??{},b=p.length?B([`${p.length}${$?"+":""}`,"warn"]):m,T=r&&f.agents.length>0;return l`<button class="opener" popovertarget="menu">
        ${V("menu")}${i("Agents and settings")}${b}
      </button>
      <nav
        id="menu"
        class="menu"
        popover
        aria-label=${i("Agents")}
        @click=${()=>this.findElement("#menu")?.togglePopover(!1)}
      >
        ${f.agents.filter(R=>!R.parent).flatMap(y).map(u)}
        ${T?c(N("new-agent"),l`${V("plus")}${i("New agent")}`):m}
        <hr />
        ${c(N("inbox"),l`<span>${i("Inbox")}</span>${b}`)}
        ${c(N("dismissals"),i("Dismissed problems"))}
        ${r?c(N("site"),i("Site settings")):m}
        ${s&&(a||d)?c(N("connections"),i("Connections")):m}
        ${r?c(N("audit"),i("Audit log")):m}
        ${o?c(N("fleet"),i("All sites")):m}
      </nav>`},In.styles=[L,rl,E`
      :host {
        container-type: inline-size;
      }
      .area {
        display: grid;
        grid-template-columns: minmax(0, 1fr);
        gap: 1em;
        align-items: start;
      }
      .opener {
        justify-content: start;
      }

      .area > nav a {
        display: flex;
        align-items: center;
        gap: 0.55em;
        padding: 0.45em 0.7em;
        border-radius: var(--_radius);
        color: var(--_text);
        text-decoration: none;
      }
      .area > nav a > span:not(.pill) {
        flex: 1;
      }
      .area > nav .icon {
        color: var(--_muted);
      }
      .area > nav a:hover {
        background: var(--_sunken);
      }
      .area > nav a[aria-current="page"] {
        background: var(--_tint);
        color: var(--_accent);
        font-weight: 600;
      }
      .area > nav .specialist {
        padding-inline-start: 2.45em;
      }
      hr {
        width: 100%;
        border: 0;
        border-top: 1px solid var(--_line);
      }
      @container (width >= 52em) {
        .area {
          grid-template-columns: 13.5em minmax(0, 1fr);
          gap: 2.2em;
        }
        .area > .opener {
          display: none;
        }
        .area > nav.menu {
          position: static;
          display: grid;
          gap: 2px;
          width: auto;
          max-height: none;
          margin: 0;
          padding: 0;
          overflow: visible;
          border: 0;
          background: none;
          box-shadow: none;
        }
      }
    `],h([_()],In.prototype,"route",2),In=h([S("agent-area")],In);var kl="site-agent:ask",fc=200,gc=4e3;function vr(n=""){document.dispatchEvent(new CustomEvent(kl,{detail:n}))}var xl=(n,t)=>Array.from(n).slice(0,t).join(""),wl=()=>xl(getSelection()?.toString().trim()??"",gc),yr,ae,Al,Xi,Qi,Zs,Zi,ei,Sl,Qe=class extends A{constructor(){super(...arguments);k(this,ae);this.agent=Z;this.selection="";this.hidesLoadError=!0;k(this,yr)}connectedCallback(){super.connectedCallback();let{signal:e}=ce(this,yr,new AbortController);document.addEventListener(kl,r=>{x(this,ae,Zi).call(this,r.detail)},{signal:e}),document.addEventListener("selectionchange",()=>x(this,ae,Al).call(this),{signal:e})}disconnectedCallback(){super.disconnectedCallback(),v(this,yr)?.abort()}updated(){let e=this.findElement(".panel");e?.togglePopover(!0),this.toggleAttribute("open",!!e)}renderContent(){let{isOpen:e=!1,thread:r}=v(this,ae,Qi);return l`<button
        aria-expanded=${e}
        @click=${()=>e?x(this,ae,ei).call(this):x(this,ae,Zi).call(this)}
      >
        ${V("spark")}${i("Ask")}
      </button>
      ${e?x(this,ae,Sl).call(this,r):m}`}};yr=new WeakMap,ae=new WeakSet,Al=function(){document.activeElement?.closest("dialog, [role=dialog], agent-ask-box")||this.shadowRoot?.activeElement||this.matches(":active")||(this.selection=wl())},Xi=function(){return JSON.stringify(["site-agent",f.session.site,f.session.user,this.agent])},Qi=function(){return JSON.parse(sessionStorage.getItem(v(this,ae,Xi))??"{}")},Zs=function(e){sessionStorage.setItem(v(this,ae,Xi),JSON.stringify({...v(this,ae,Qi),...e})),this.requestUpdate()},Zi=async function(e=""){if(this.selection||=wl(),await f.waitUntilLoaded(),!f.isLoaded)return;x(this,ae,Zs).call(this,{isOpen:!0}),await this.updateComplete;let r=this.findElement("agent-chat");r.focus(),e.trim()&&await r.send({text:e})},ei=function(){x(this,ae,Zs).call(this,{isOpen:!1}),this.findElement("button")?.focus()},Sl=function(e){let r=xl(this.screen??document.title,fc),s=this.item===this.excludedItem?void 0:this.item,o=s??{kind:"screen",id:location.pathname},a=this.selection?{...o,text:this.selection}:s,d=this.selection?`\u201C${this.selection}\u201D`:s?.title??s?.id,c=()=>this.selection?this.selection="":this.excludedItem=s,u=({key:y})=>{let p=this.findElement("agent-chat")?.shadowRoot?.querySelector(":popover-open");y==="Escape"&&!p&&x(this,ae,ei).call(this)};return l`<div
      class="panel"
      popover="manual"
      role="dialog"
      aria-label=${i("Ask the agent")}
      @keydown=${u}
    >
      <agent-chat
        agent=${this.agent}
        .thread=${e}
        .screen=${r}
        .selected=${a}
        @thread-change=${({detail:y})=>x(this,ae,Zs).call(this,{thread:y??void 0})}
      >
        <h2 slot="title">${f.findAgent(this.agent)?.form.name??i("Ask")}</h2>
        <span slot="end">${Ot("close",i("Close"),()=>x(this,ae,ei).call(this))}</span>
        <div slot="context" class="context line">
          <small
            >${i("On \u201C{screen}\u201D",{screen:r})}${d&&d!==r?` \xB7 ${d}`:m}</small
          >
          ${d&&Ot("close",i("Do not tell the agent about this"),c)}
        </div>
      </agent-chat>
    </div>`},Qe.styles=[L,E`
      :host {
        display: inline-block;
        flex: none;
      }
      button[aria-expanded] .icon {
        color: var(--_accent);
      }
      .panel {
        inset: 0;
        inset-inline-start: auto;
        width: min(var(--agent-panel-width, 28rem), 100vw);
        height: 100dvh;
        margin: 0;
        padding: 0;
        border: 0;
        border-inline-start: 1px solid var(--_line);
        background: var(--_surface);
        color: inherit;
        box-shadow: 0 0 40px #0002;
      }
      agent-chat {
        height: 100%;
      }
      h2 {
        font-size: 1.08em;
      }
      h2,
      .context small {
        overflow: hidden;
        text-overflow: ellipsis;
        white-space: nowrap;
      }
      .context {
        padding-inline: 0.3em;
      }
      .context button {
        width: 24px;
        min-height: 24px;
      }
    `],h([_()],Qe.prototype,"agent",2),h([_()],Qe.prototype,"screen",2),h([_({type:Object})],Qe.prototype,"item",2),h([D()],Qe.prototype,"selection",2),h([D()],Qe.prototype,"excludedItem",2),Qe=h([S("agent-panel")],Qe);var Un=class extends A{constructor(){super();this.query="";this.hidesLoadError=!0;this.addEventListener("click",()=>setTimeout(vr,0,this.query))}renderContent(){let e=this.query.trim();return e?l`<button class="quiet" part="row">
          ${V("spark")}${i("Ask the agent: \u201C{text}\u201D",{text:e})}
        </button>`:m}};Un.styles=[L,E`
      button {
        justify-content: start;
        width: 100%;
        font-weight: inherit;
        text-align: start;
      }
      .icon {
        color: var(--_accent);
      }
    `],h([_()],Un.prototype,"query",2),Un=h([S("agent-ask-row")],Un);var ti,Fn=class extends A{constructor(){super(...arguments);this.text="";this.hidesLoadError=!0;k(this,ti,e=>{e.preventDefault(),vr(this.text),this.text=""})}renderContent(){let e=l`<form class="line" @submit=${v(this,ti)}>
        <label class="field">
          <input
            aria-label=${i("Ask the agent")}
            placeholder=${i("Ask, or say what to do\u2026")}
            .value=${this.text}
            @input=${r=>this.text=Ge(r).value}
          />
        </label>
        <button class="primary square" aria-label=${i("Send")}>${V("send")}</button>
      </form>
      <agent-suggestions
        @pick=${({detail:r})=>vr(r)}
      ></agent-suggestions>`;return l`<section class="box stack">
      <h2 class="line">${V("spark")}${i("Ask the agent")}</h2>
      ${It(Z)}
      ${f.canRun&&f.isAgentEnabled(Z)?e:m}
    </section>`}};ti=new WeakMap,Fn.styles=[L,E`
      h2 {
        font-size: 1.15em;
      }
      h2 .icon {
        color: var(--_accent);
      }
      .field {
        flex: 1;
      }
      button.square {
        width: 2.5em;
        height: 2.5em;
      }
    `],h([D()],Fn.prototype,"text",2),Fn=h([S("agent-ask-box")],Fn);var At=class extends He{constructor(){super(...arguments);this.name=""}render(){let{name:e,task:r,instruction:s}=this;return l`<div class="row">
        <span class="pill info">${V("spark")}${i("Agent")}</span>
        <span>${r?i("{agent}, for the task \u201C{task}\u201D",{agent:e,task:r}):e}</span>
      </div>
      ${s?l`<blockquote class="text">${s}</blockquote>`:m}`}};At.styles=[L,E`
      blockquote {
        margin: 0.5em 0 0;
        padding-inline-start: 0.9em;
        border-inline-start: 3px solid var(--_line);
        color: var(--_muted);
      }
    `],h([_()],At.prototype,"name",2),h([_()],At.prototype,"task",2),h([_()],At.prototype,"instruction",2),At=h([S("agent-badge")],At);var br=class extends A{constructor(){super(...arguments);this.hidesLoadError=!0}sendItems(e,r,s,o){return this.runAction(async()=>{this.run=void 0,this.run=await ye.send(e,r,s,o),this.emitEvent("sent",this.run)})}renderOutcome(){if(!this.run)return M(this.actionError);let e=i("Sent to {agent}.",{agent:f.getAgentName(this.run.agent)});return I("good",e,l`<a href=${N("runs",this.run.id)}>${i("Open the run")}</a>`)}};h([D()],br.prototype,"run",2);var ni,ri,Vt=class extends br{constructor(){super(...arguments);this.isOpen=!1;k(this,ni,new W(this,async()=>this.isOpen&&this.item?ye.listSendTargets("send_to",this.item.kind):void 0,()=>[this.isOpen,this.item?.kind]));k(this,ri,({newState:e})=>{this.isOpen=e==="open",this.run=void 0,this.actionError=void 0})}renderContent(){let{item:e}=this;if(!e||!f.canRun)return m;let r=()=>v(this,ni).render(s=>s?.length?s.map(({agent:o,agent_name:a,trigger:d,name:c})=>l`<button
                  class="entry"
                  @click=${()=>this.sendItems(o,"send_to",[e],d)}
                >
                  ${c}<small>${a}</small>
                </button>`):I("plain",i("No agent takes this yet. A manager can add a trigger in an agent's settings.")));return l`<button class="nowrap" popovertarget="menu">${i("Send to\u2026")}</button>
      <div id="menu" class="menu" popover @toggle=${v(this,ri)}>
        ${this.isOpen?[r(),this.renderOutcome()]:m}
      </div>`}};ni=new WeakMap,ri=new WeakMap,Vt.styles=[L,E`
      :host {
        display: inline-block;
      }
    `],h([_({type:Object})],Vt.prototype,"item",2),h([D()],Vt.prototype,"isOpen",2),Vt=h([S("agent-send-to")],Vt);var si,ii,Gt=class extends br{constructor(){super(...arguments);this.agent=Z;this.isDragOver=!1;k(this,si,e=>{this.isDragOver=Si(e),this.isDragOver&&e.preventDefault()});k(this,ii,e=>{e.preventDefault(),this.isDragOver=!1,this.sendItems(this.agent,"drop",zr(e))})}renderContent(){return!f.canRun||!f.isAgentEnabled(this.agent)?m:l`<div class="stack tight">
      <div
        class="target line ${this.isDragOver?"over":""}"
        @dragover=${v(this,si)}
        @dragleave=${()=>this.isDragOver=!1}
        @drop=${v(this,ii)}
      >
        ${V("spark")}<slot
          >${i("Drop something here for {agent}",{agent:f.getAgentName(this.agent)})}</slot
        >
      </div>
      ${this.renderOutcome()}
    </div>`}};si=new WeakMap,ii=new WeakMap,Gt.styles=[L,E`
      .target {
        justify-content: center;
        padding: 1em;
        border: 1.5px dashed var(--_edge);
        border-radius: var(--_radius);
        color: var(--_muted);
      }
      .over {
        border-color: var(--_accent);
        background: var(--_tint);
        color: var(--_accent);
      }
    `],h([_()],Gt.prototype,"agent",2),h([D()],Gt.prototype,"isDragOver",2),Gt=h([S("agent-drop")],Gt);export{vr as ask,ne as config};
/*! Bundled license information:

@lit/reactive-element/css-tag.js:
  (**
   * @license
   * Copyright 2019 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

@lit/reactive-element/reactive-element.js:
lit-html/lit-html.js:
lit-element/lit-element.js:
@lit/reactive-element/decorators/custom-element.js:
@lit/reactive-element/decorators/property.js:
@lit/reactive-element/decorators/state.js:
@lit/reactive-element/decorators/event-options.js:
@lit/reactive-element/decorators/base.js:
@lit/reactive-element/decorators/query.js:
@lit/reactive-element/decorators/query-all.js:
@lit/reactive-element/decorators/query-async.js:
@lit/reactive-element/decorators/query-assigned-nodes.js:
lit-html/directive.js:
lit-html/directives/unsafe-html.js:
lit-html/directives/repeat.js:
lit-html/async-directive.js:
lit-html/directives/until.js:
@lit/task/task.js:
  (**
   * @license
   * Copyright 2017 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/is-server.js:
  (**
   * @license
   * Copyright 2022 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

@lit/reactive-element/decorators/query-assigned-elements.js:
lit-html/directives/keyed.js:
lit-html/directives/private-async-helpers.js:
  (**
   * @license
   * Copyright 2021 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/directive-helpers.js:
lit-html/directives/live.js:
  (**
   * @license
   * Copyright 2020 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/directives/if-defined.js:
lit-html/directives/guard.js:
  (**
   * @license
   * Copyright 2018 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)
*/
